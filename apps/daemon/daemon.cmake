# The daemon's layers, with those of its parts that are built.

set(left_out /absent/)
if(NOT PULSELINE_MQTT)
  set(left_out /mqtt/)
endif()
pulseline_layer(apps/net ABOVE io PRIVATE Boost::headers Boost::url)
pulseline_layer(apps/daemon ABOVE offline live net EXCEPT ${left_out} PRIVATE spdlog::spdlog PkgConfig::prometheus)

if(PULSELINE_MQTT)
  target_link_libraries(pulseline_daemon PRIVATE PkgConfig::mosquitto)
else()
  target_compile_definitions(pulseline_daemon PUBLIC PULSELINE_WITHOUT_MQTT)
endif()

if(PULSELINE_SYSTEMD)
  target_link_libraries(pulseline_daemon PRIVATE PkgConfig::systemd)
else()
  target_compile_definitions(pulseline_daemon PRIVATE PULSELINE_WITHOUT_SYSTEMD)
endif()

# The daemon serves these wherever it is installed: the examples as pipelines, and web/ as its pages.
file(GLOB embedded CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.json)
if(PULSELINE_DASHBOARD)
  file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/web/*)
  list(APPEND pages
    apps/daemon/web/vendor/chart.js=${CHART_JS} apps/daemon/web/vendor/chart-license.txt=${CHART_JS_LICENSE})
else()
  set(pages ${CMAKE_CURRENT_LIST_DIR}/web/openapi.json
    apps/daemon/web/index.html=${CMAKE_CURRENT_LIST_DIR}/absent/dashboard.html)
endif()
pulseline_embed(pulseline_daemon apps/daemon/embedded_files.h ${embedded} ${pages}
  apps/daemon/web/microphone.html=${PROJECT_SOURCE_DIR}/examples/clients/microphone.html)
