# The browser's library. scripts/build-web builds it with Emscripten, into two folders: `package`, which is laid out
# for npm, and `site`, the static page.

if(NOT EMSCRIPTEN)
  # So that the usual build and the linter notice when a change to the layers below breaks it.
  pulseline_layer(web ABOVE api EXCEPT /given_files.cpp PRIVATE nlohmann_json::nlohmann_json)
  return()
endif()

# Loading is most of the code, and the kernels are most of the time. So only they and pulse/ are built for speed.
get_target_property(kernels pulseline_ops SOURCES)
list(FILTER kernels INCLUDE REGEX /ops/kernels/)
add_library(pulseline_kernels OBJECT ${kernels})
target_include_directories(pulseline_kernels PRIVATE ${PROJECT_BINARY_DIR}/layers/ops)
target_compile_definitions(pulseline_kernels PRIVATE $<TARGET_PROPERTY:pulseline_ops,COMPILE_DEFINITIONS>)
target_link_libraries(pulseline_kernels PRIVATE pulseline_pulse ${PULSELINE_EIGEN} hwy::hwy)
target_compile_options(pulseline_ops PRIVATE -Os)
target_compile_options(pulseline_engine PRIVATE -Os)
target_compile_options(pulseline_api PRIVATE -Oz)
target_compile_options(pulseline_config PRIVATE -Oz "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/native/from_chars.h")

# The kernels have moved, and a browser has no disk, no thread and no wall clock.
foreach(layer ops config api)
  get_target_property(sources pulseline_${layer} SOURCES)
  list(FILTER sources EXCLUDE REGEX "/ops/kernels/|/config/file_contents.cpp$|/api/(os|time_base)/")
  set_target_properties(pulseline_${layer} PROPERTIES SOURCES "${sources}")
endforeach()

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
add_executable(pulseline_wasm ${sources})
target_include_directories(pulseline_wasm PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(pulseline_wasm PRIVATE -Os)
target_link_libraries(pulseline_wasm PRIVATE pulseline_api pulseline_kernels nlohmann_json::nlohmann_json)
# Emscripten's own JavaScript would not run in a worklet, so there is none.
target_link_options(pulseline_wasm PRIVATE -Oz -Wno-version-check --no-entry -sSTANDALONE_WASM
  -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=2GB -sINITIAL_HEAP=1MB -sSTACK_SIZE=1MB)
set_target_properties(pulseline_wasm PROPERTIES OUTPUT_NAME pulseline SUFFIX .wasm)

configure_file(package.json.in package.json @ONLY)
file(GLOB scripts CONFIGURE_DEPENDS src/*)
foreach(folder package site/pulseline)
  install(FILES ${scripts} $<TARGET_FILE:pulseline_wasm> ${CMAKE_CURRENT_BINARY_DIR}/package.json README.md
    ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${folder})
endforeach()

# The page looks like the dashboard.
set(dashboard ${PROJECT_SOURCE_DIR}/apps/daemon/web)
install(DIRECTORY page/ DESTINATION site)
install(FILES ${dashboard}/dom.js ${dashboard}/icon.svg ${dashboard}/style/theme.css DESTINATION site)
foreach(example fuzz headphones loudness overdrive)
  install(FILES ${PROJECT_SOURCE_DIR}/examples/${example}.json DESTINATION site/examples)
endforeach()
