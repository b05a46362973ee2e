# With CMAKE_UNITY_BUILD, each folder of a target is one translation unit. Most of a file's time goes on its
# headers, so the linter and the sanitizers' builds then take a quarter as long. The price is that a name
# which is local to a file must also be unique in its folder.

function(pulseline_unite_folders directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    list(FILTER sources EXCLUDE REGEX "/ops/kernels/")  # Highway has each of these include itself.
    list(FILTER sources EXCLUDE REGEX "/embedded_files\\.cpp$")  # The linter runs before this is written.
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory})
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} DIRECTORY ${directory} PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    pulseline_unite_folders(${child})
  endforeach()
endfunction()

pulseline_unite_folders(${PROJECT_SOURCE_DIR})
