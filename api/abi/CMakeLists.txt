# libpulseline: the C interface, with all the layers hidden inside it.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(pulseline_shared SHARED ${sources})
add_library(pulseline::pulseline ALIAS pulseline_shared)
set_target_properties(pulseline_shared PROPERTIES
  OUTPUT_NAME pulseline EXPORT_NAME pulseline VERSION ${PROJECT_VERSION} SOVERSION 0 DEFINE_SYMBOL PULSELINE_BUILDING
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(pulseline_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/api/include>)
target_compile_features(pulseline_shared INTERFACE cxx_std_17)
target_link_libraries(pulseline_shared PRIVATE pulseline_api)
if(NOT APPLE AND NOT WIN32)
  target_link_options(pulseline_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()
set_source_files_properties(status.cpp PROPERTIES COMPILE_DEFINITIONS PULSELINE_VERSION="${PROJECT_VERSION}")
