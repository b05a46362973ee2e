find_package(CLI11 REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(spdlog REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(mosquitto REQUIRED IMPORTED_TARGET libmosquitto)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
find_library(CSV_LIBRARY csv REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/io/card/rtaudio/")
add_executable(pulseline ${sources})
# This is the top layer, so it may include any folder.
target_include_directories(pulseline PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(pulseline
  PRIVATE pulseline_api CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::sndfile ${CSV_LIBRARY} Threads::Threads
          Boost::headers spdlog::spdlog PkgConfig::prometheus PkgConfig::mosquitto PkgConfig::systemd)
set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_DEFINITIONS PULSELINE_VERSION="${PROJECT_VERSION}")

if(PULSELINE_SOUND_CARDS)
  pkg_check_modules(rtaudio REQUIRED IMPORTED_TARGET rtaudio>=5.2 rtaudio<6 alsa)
  # A target of its own keeps RtAudio's flags from the other sources.
  add_library(pulseline_rtaudio OBJECT io/card/rtaudio/card.cpp io/card/rtaudio/probe.cpp)
  target_include_directories(pulseline_rtaudio PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(pulseline_rtaudio PRIVATE pulseline_api PkgConfig::rtaudio)
  target_link_libraries(pulseline PRIVATE pulseline_rtaudio)
else()
  target_sources(pulseline PRIVATE io/card/rtaudio/absent.cpp)
endif()

# The daemon serves these wherever it is installed: the examples as pipelines, and daemon/web/ as its pages.
include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js NO_CMAKE_FIND_ROOT_PATH REQUIRED)
find_file(CHART_JS_LICENSE copyright PATHS /usr/share/doc/libjs-chart.js NO_CMAKE_FIND_ROOT_PATH REQUIRED)
file(GLOB embedded CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.json)
file(GLOB_RECURSE pages CONFIGURE_DEPENDS daemon/web/*)
pulseline_embed(pulseline ${embedded} ${pages}
  apps/daemon/web/vendor/chart.js=${CHART_JS} apps/daemon/web/vendor/chart-license.txt=${CHART_JS_LICENSE}
  apps/daemon/web/microphone.html=${PROJECT_SOURCE_DIR}/examples/clients/microphone.html)
