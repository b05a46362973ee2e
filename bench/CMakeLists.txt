# Built only when asked for by name.
add_executable(bench_fir fir.cpp)
target_link_libraries(bench_fir PRIVATE pulseline_api)
add_executable(bench_push push.cpp)
target_link_libraries(bench_push PRIVATE pulseline::pulseline)
if(TARGET pulseline_net)
  add_executable(bench_daemon_load daemon_load.cpp)
  target_link_libraries(bench_daemon_load PRIVATE pulseline_net)
endif()
