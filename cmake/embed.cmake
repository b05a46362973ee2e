# pulseline_embed(TARGET HEADER FILE...)
#
# Puts files into a binary. HEADER declares a function of its own name, which gives each by its path in the source
# tree. NAME=FILE gives a file from elsewhere the path NAME. At build time this file is run again, as a script, to
# write the source.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(pulseline_embed target header)
    list(TRANSFORM ARGN REPLACE "^[^=]*=" "" OUTPUT_VARIABLE files)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
    add_custom_command(OUTPUT ${source}
      COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DHEADER=${header} -DOUTPUT=${source}
              "-DENTRIES=${ARGN}" -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      VERBATIM)
    target_sources(${target} PRIVATE ${source})
  endfunction()
  return()
endif()

foreach(entry IN LISTS ENTRIES)
  if(entry MATCHES "^([^=]*)=(.*)$")
    set(name ${CMAKE_MATCH_1})
    set(entry ${CMAKE_MATCH_2})
  else()
    file(RELATIVE_PATH name ${ROOT} ${entry})
  endif()
  file(READ ${entry} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  string(APPEND rows "      {\"${name}\", \"${bytes}\"sv},\n")
endforeach()

cmake_path(GET HEADER STEM function)
file(WRITE ${OUTPUT} "#include \"${HEADER}\"

const std::map<std::string_view, std::string_view>& pl::${function}() {
  using namespace std::literals;
  static const std::map<std::string_view, std::string_view> files = {\n${rows}  };
  return files;
}
")
