# The importers that a build may leave out, each with the libraries that only it needs.

set_source_files_properties(config/importers.cpp PROPERTIES COMPILE_DEFINITIONS
  "PULSELINE_ONNX=$<BOOL:${PULSELINE_ONNX}>")

if(PULSELINE_ONNX)
  find_package(Protobuf REQUIRED)
  find_library(ONNX_PROTO_LIBRARY onnx_proto REQUIRED)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS config/onnx/*.cpp)
  target_sources(pulseline_config PRIVATE ${sources})
  target_link_libraries(pulseline_config PRIVATE ${ONNX_PROTO_LIBRARY} protobuf::libprotobuf)
  target_compile_definitions(pulseline_config PRIVATE ONNX_ML=1 ONNX_NAMESPACE=onnx)
endif()
