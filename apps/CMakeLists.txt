find_package(PkgConfig REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS url)
find_package(spdlog REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(mosquitto REQUIRED IMPORTED_TARGET libmosquitto)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(EDF_LIBRARY edf REQUIRED)

pulseline_layer(apps/io ABOVE api EXCEPT "/(card/rtaudio|codecs)/"
  PUBLIC nlohmann_json::nlohmann_json PRIVATE ${CSV_LIBRARY} ${EDF_LIBRARY})
pulseline_layer(apps/plot ABOVE io train)
pulseline_layer(apps/net ABOVE io PRIVATE Boost::headers Boost::url)
pulseline_layer(apps/reload ABOVE api)
pulseline_layer(apps/live ABOVE reload io)
pulseline_layer(apps/offline ABOVE plot)
pulseline_layer(apps/daemon ABOVE offline live net
  PRIVATE spdlog::spdlog PkgConfig::prometheus PkgConfig::mosquitto PkgConfig::systemd)
pulseline_layer(apps/cli ABOVE daemon EXCEPT /main.cpp PRIVATE CLI11::CLI11)
set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_DEFINITIONS PULSELINE_VERSION="${PROJECT_VERSION}")

add_executable(pulseline cli/main.cpp)
target_link_libraries(pulseline PRIVATE pulseline_cli)

if(PULSELINE_AUDIO_FILES)
  target_sources(pulseline_io PRIVATE io/codecs/encoder.cpp)
  target_link_libraries(pulseline_io PRIVATE PkgConfig::sndfile)
else()
  target_sources(pulseline_io PRIVATE io/codecs/absent.cpp)
endif()

if(PULSELINE_SOUND_CARDS)
  pkg_check_modules(rtaudio REQUIRED IMPORTED_TARGET rtaudio>=5.2 rtaudio<6 alsa)
  # A target of its own keeps RtAudio's flags from the other sources.
  add_library(pulseline_rtaudio STATIC io/card/rtaudio/card.cpp io/card/rtaudio/probe.cpp)
  target_link_libraries(pulseline_rtaudio PRIVATE pulseline_io PkgConfig::rtaudio)
  target_link_libraries(pulseline_io PRIVATE pulseline_rtaudio)
else()
  target_sources(pulseline_io PRIVATE io/card/rtaudio/absent.cpp)
endif()

# The daemon serves these wherever it is installed: the examples as pipelines, and daemon/web/ as its pages.
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js NO_CMAKE_FIND_ROOT_PATH REQUIRED)
find_file(CHART_JS_LICENSE copyright PATHS /usr/share/doc/libjs-chart.js NO_CMAKE_FIND_ROOT_PATH REQUIRED)
file(GLOB embedded CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.json)
file(GLOB_RECURSE pages CONFIGURE_DEPENDS daemon/web/*)
pulseline_embed(pulseline_daemon apps/daemon/embedded_files.h ${embedded} ${pages}
  apps/daemon/web/vendor/chart.js=${CHART_JS} apps/daemon/web/vendor/chart-license.txt=${CHART_JS_LICENSE}
  apps/daemon/web/microphone.html=${PROJECT_SOURCE_DIR}/examples/clients/microphone.html)
