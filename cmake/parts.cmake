# The parts that a build leaves out if their libraries are missing. After this file, each part's option is on only if
# the part is built. left-out.txt, in the build folder, names the others for the tests.

option(PULSELINE_REQUIRE_PARTS "Stop, rather than leave out a part whose library is missing" OFF)
file(WRITE ${PROJECT_BINARY_DIR}/left-out.txt "")

# pulseline_part(NAME WHAT NEEDS VARIABLE...)
#
# Declares the option PULSELINE_<NAME>, and turns it off for this build unless every VARIABLE is true.
function(pulseline_part name what needs)
  option(PULSELINE_${name} "Build ${what}, given ${needs}" ON)
  set(is_built ${PULSELINE_${name}})
  foreach(found IN LISTS ARGN)
    if(is_built AND NOT ${found})
      if(PULSELINE_REQUIRE_PARTS)
        message(FATAL_ERROR "Cannot build ${what} without ${needs}. Install that, or give -DPULSELINE_${name}=OFF.")
      endif()
      message(NOTICE "Leaving out ${what}, for lack of ${needs}")
      set(is_built OFF)
    endif()
  endforeach()
  if(NOT is_built)
    set(PULSELINE_${name} OFF PARENT_SCOPE)
    file(APPEND ${PROJECT_BINARY_DIR}/left-out.txt "${name}\n")
  endif()
endfunction()

# pulseline_find_module(NAME MODULE...) sets NAME_FOUND, and makes the target PkgConfig::NAME.
find_package(PkgConfig QUIET)
macro(pulseline_find_module name)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${ARGN})
  endif()
endmacro()

pulseline_find_module(sndfile sndfile)
pulseline_find_module(codecs libmpg123>=1.26 ogg)
pulseline_part(AUDIO_FILES "audio files other than plain WAV" "libsndfile, libmpg123 and libogg"
  sndfile_FOUND codecs_FOUND)

if(NOT PULSELINE_APPS)
  return()
endif()

find_library(EDF_LIBRARY edf)
pulseline_part(EDF "EDF and BDF files" "EDFlib" EDF_LIBRARY)

pulseline_find_module(rtaudio rtaudio>=5.2 alsa)
pulseline_part(SOUND_CARDS "sound cards" "RtAudio 5.2 or 6, and ALSA" rtaudio_FOUND)

string(COMPARE EQUAL ${CMAKE_SYSTEM_NAME} Linux is_linux)
pulseline_part(PLUGINS "the library of LV2 plug-ins" "Linux" is_linux)

find_package(Boost 1.81 QUIET CONFIG COMPONENTS url)
pulseline_find_module(prometheus prometheus-cpp-core)
# The system's spdlog is bound to the system's fmt.
if(fmt_FOUND)
  find_package(spdlog QUIET)
endif()
pulseline_part(DAEMON "the daemon" "Boost.URL, spdlog and prometheus-cpp on Linux"
  is_linux Boost_FOUND spdlog_FOUND prometheus_FOUND)

if(NOT PULSELINE_DAEMON)
  foreach(part MQTT SYSTEMD DASHBOARD)
    set(PULSELINE_${part} OFF)
    file(APPEND ${PROJECT_BINARY_DIR}/left-out.txt "${part}\n")
  endforeach()
  return()
endif()

pulseline_find_module(mosquitto libmosquitto)
pulseline_part(MQTT "MQTT" "libmosquitto" mosquitto_FOUND)

pulseline_find_module(systemd libsystemd)
pulseline_part(SYSTEMD "the daemon's notice to systemd" "libsystemd" systemd_FOUND)

find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js NO_CMAKE_FIND_ROOT_PATH)
find_file(CHART_JS_LICENSE copyright PATHS /usr/share/doc/libjs-chart.js NO_CMAKE_FIND_ROOT_PATH)
pulseline_part(DASHBOARD "the dashboard" "Chart.js 3" CHART_JS CHART_JS_LICENSE)
