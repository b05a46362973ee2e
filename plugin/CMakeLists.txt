# The layer that makes and runs bundles, and the LV2 library that the command copies into each.

pulseline_layer(plugin ABOVE api EXCEPT ^plugin/lv2/ PRIVATE nlohmann_json::nlohmann_json)

if(NOT PULSELINE_PLUGINS)
  return()
endif()

find_path(LV2_INCLUDE_DIR lv2/core/lv2.h)
if(NOT LV2_INCLUDE_DIR)
  pulseline_fetch(LV2 lv2-1.18.10 https://lv2plug.in/spec/lv2-1.18.10.tar.xz
    78c51bcf21b54e58bb6329accbb4dae03b2ed79b520f9a01e734bd9de530953f COPYING)
  set(LV2_INCLUDE_DIR ${fetched}/include)
endif()

add_library(pulseline_lv2 MODULE lv2/descriptor.cpp)
if(PULSELINE_AUDIO_FILES)
  target_sources(pulseline_lv2 PRIVATE lv2/no_codecs.cpp)
endif()
set_target_properties(pulseline_lv2 PROPERTIES
  PREFIX "" OUTPUT_NAME pulseline-lv2 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/lv2/exports.map)
target_include_directories(pulseline_lv2 SYSTEM PRIVATE ${LV2_INCLUDE_DIR})
target_link_libraries(pulseline_lv2 PRIVATE pulseline_plugin ${CMAKE_DL_LIBS})
# Without `-z now`, the audio thread would look up each function in the dynamic linker at its first call.
target_link_options(pulseline_lv2 PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/lv2/exports.map LINKER:--as-needed LINKER:-z,now)
install(TARGETS pulseline_lv2 DESTINATION lib/pulseline)
