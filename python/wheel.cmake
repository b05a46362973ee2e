# What a wheel holds besides the Python sources: the module, and in bin/ the command with what it loads.

add_custom_target(pulseline_wheel DEPENDS _native)
install(TARGETS _native DESTINATION pulseline COMPONENT python)
install(FILES _pulseline_command.py DESTINATION . COMPONENT python)

file(GLOB license ${NB_DIR}/../nanobind-*.dist-info/licenses/*)
pulseline_install_licenses(nanobind ${license})

foreach(target pulseline pulseline_lv2)
  if(TARGET ${target})
    add_dependencies(pulseline_wheel ${target})
    install(TARGETS ${target} DESTINATION pulseline/bin COMPONENT python)
  endif()
endforeach()
if(PULSELINE_FETCHED_CSV)
  set_property(TARGET pulseline APPEND PROPERTY INSTALL_RPATH ${PULSELINE_ORIGIN})
  install(FILES $<TARGET_FILE:pulseline_csv> DESTINATION pulseline/bin COMPONENT python)
endif()
if(PULSELINE_DASHBOARD)
  pulseline_install_licenses(Chart.js ${CHART_JS_LICENSE})
endif()
