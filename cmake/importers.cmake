# The importers that a build may leave out, each with the libraries that only it needs.

set_source_files_properties(config/importers.cpp PROPERTIES COMPILE_DEFINITIONS
  "PULSELINE_ONNX=$<BOOL:${PULSELINE_ONNX}>;PULSELINE_AUDIO_FILES=$<BOOL:${PULSELINE_AUDIO_FILES}>")

if(PULSELINE_ONNX)
  find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS config/onnx/*.cpp)
  target_sources(pulseline_config PRIVATE ${sources})
  target_include_directories(pulseline_config SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
endif()

if(PULSELINE_AUDIO_FILES)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(sndfile REQUIRED IMPORTED_TARGET sndfile)
  pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libmpg123>=1.26 ogg)
  file(GLOB sources CONFIGURE_DEPENDS config/audio/codecs/*.cpp)
  target_sources(pulseline_config PRIVATE ${sources})
  target_link_libraries(pulseline_config PRIVATE PkgConfig::sndfile PkgConfig::codecs)
endif()
