# The importers that a build may leave out, each with the libraries that only it needs.

set_source_files_properties(config/importers.cpp PROPERTIES COMPILE_DEFINITIONS
  "PULSELINE_ONNX=$<BOOL:${PULSELINE_ONNX}>;PULSELINE_AUDIO_FILES=$<BOOL:${PULSELINE_AUDIO_FILES}>")

if(PULSELINE_ONNX)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS config/onnx/*.cpp)
  target_sources(pulseline_config PRIVATE ${sources})
  target_include_directories(pulseline_config SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
endif()

if(PULSELINE_AUDIO_FILES)
  file(GLOB sources CONFIGURE_DEPENDS config/audio/codecs/*.cpp)
  target_sources(pulseline_config PRIVATE ${sources})
  target_link_libraries(pulseline_config PRIVATE PkgConfig::sndfile PkgConfig::codecs)
endif()
