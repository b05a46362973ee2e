# Where cmake/parts.cmake has left a part out, an absent.cpp stands in for it and tells the user so.

pulseline_layer(apps/io ABOVE api EXCEPT "/(card/rtaudio|codecs|edflib)/"
  PUBLIC nlohmann_json::nlohmann_json PRIVATE pulseline_csv Iconv::Iconv)
pulseline_layer(apps/plot ABOVE io train)
pulseline_layer(apps/reload ABOVE api)
pulseline_layer(apps/live ABOVE reload io)
pulseline_layer(apps/offline ABOVE plot)
if(PULSELINE_DAEMON)
  include(daemon/daemon.cmake)
  pulseline_layer(apps/cli ABOVE daemon plugin EXCEPT "/(main|absent)\\.cpp" PRIVATE CLI11::CLI11)
else()
  pulseline_layer(apps/cli ABOVE offline live plugin
    EXCEPT "/cli/(main|serve|run/remote.*)\\.cpp" PRIVATE CLI11::CLI11)
  # The flags of `serve` still fill the daemon's options.
  target_include_directories(pulseline_cli PUBLIC ${PROJECT_SOURCE_DIR})
endif()
set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_DEFINITIONS PULSELINE_VERSION="${PROJECT_VERSION}")

add_executable(pulseline cli/main.cpp)
target_link_libraries(pulseline PRIVATE pulseline_cli)
if(PULSELINE_PLUGINS)
  add_dependencies(pulseline pulseline_lv2)
endif()

if(PULSELINE_AUDIO_FILES)
  target_sources(pulseline_io PRIVATE io/codecs/encoder.cpp)
  target_link_libraries(pulseline_io PRIVATE PkgConfig::sndfile)
else()
  target_sources(pulseline_io PRIVATE io/codecs/absent.cpp)
endif()

if(PULSELINE_EDF)
  target_sources(pulseline_io PRIVATE io/edflib/reader.cpp)
  target_link_libraries(pulseline_io PRIVATE ${EDF_LIBRARY})
else()
  target_sources(pulseline_io PRIVATE io/edflib/absent.cpp)
endif()

if(PULSELINE_SOUND_CARDS)
  set(version 5)
  if(rtaudio_rtaudio_VERSION VERSION_GREATER_EQUAL 6)
    set(version 6)
  endif()
  # A target of its own keeps RtAudio's flags from the other sources.
  add_library(pulseline_rtaudio STATIC
    io/card/rtaudio/card.cpp io/card/rtaudio/probe.cpp io/card/rtaudio/version_${version}.cpp)
  target_link_libraries(pulseline_rtaudio PRIVATE pulseline_io PkgConfig::rtaudio)
  target_link_libraries(pulseline_io PRIVATE pulseline_rtaudio)
else()
  target_sources(pulseline_io PRIVATE io/card/rtaudio/absent.cpp)
endif()
