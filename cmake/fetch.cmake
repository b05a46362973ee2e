# Pinned releases of the libraries that the build can do without installing. cmake/libraries.cmake asks for one only
# if the system lacks it.

set(PULSELINE_DOWNLOADS "$ENV{PULSELINE_DOWNLOADS}" CACHE PATH "Where fetched archives are kept, and looked for first")

# pulseline_fetch(NAME FOLDER URL SHA256 LICENSE...)
#
# Unpacks an archive whose contents lie in FOLDER, and sets `fetched` to that folder's path. What is built from it
# goes into our binaries, so its LICENSE files are installed with them.
function(pulseline_fetch name folder url sha256)
  set(unpacked ${PROJECT_BINARY_DIR}/fetched/${folder})
  set(fetched ${unpacked} PARENT_SCOPE)
  if(ARGN)
    list(TRANSFORM ARGN PREPEND ${unpacked}/)
    pulseline_install_licenses(${name} ${ARGN})
  endif()
  if(EXISTS ${unpacked}.sha256)
    return()
  endif()

  set(downloads ${PROJECT_BINARY_DIR}/fetched)
  if(PULSELINE_DOWNLOADS)
    set(downloads ${PULSELINE_DOWNLOADS})
  endif()
  string(REGEX MATCH "\\.tar\\.[a-z0-9]+$" extension ${url})
  set(archive ${downloads}/${folder}${extension})
  if(NOT EXISTS ${archive})
    message(NOTICE "${name} is not installed, so it is fetched from ${url}")
    file(DOWNLOAD ${url} ${archive}.part STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 60)
    list(POP_FRONT status code)
    if(code)
      file(REMOVE ${archive}.part)
      message(FATAL_ERROR "${name} is not installed, and cannot be fetched (${status}). Install it, or save ${url} "
        "as ${folder}${extension} in a folder that the environment variable PULSELINE_DOWNLOADS names.")
    endif()
    file(RENAME ${archive}.part ${archive})
  endif()
  file(SHA256 ${archive} found)
  if(NOT found STREQUAL sha256)
    message(FATAL_ERROR "${archive} is not the pinned release: its SHA-256 is ${found}, not ${sha256}. Remove it.")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${PROJECT_BINARY_DIR}/fetched)
  file(WRITE ${unpacked}.sha256 ${sha256})
endfunction()

# pulseline_install_licenses(NAME FILE...)
function(pulseline_install_licenses name)
  if(SKBUILD)
    install(FILES ${ARGN} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/${name} COMPONENT python)
  elseif(PROJECT_IS_TOP_LEVEL)
    install(FILES ${ARGN} DESTINATION share/doc/pulseline/licenses/${name})
  endif()
endfunction()

# pulseline_headers(TARGET FOLDER)
function(pulseline_headers target folder)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${folder})
endfunction()

# pulseline_compile_fetched(TARGET STATIC|SHARED HEADERS SOURCE...)
#
# The library's own build files are not used: they would bring their tests, options and install rules.
function(pulseline_compile_fetched target kind headers)
  add_library(${target} ${kind} EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${target} SYSTEM PUBLIC ${headers})
  target_compile_options(${target} PRIVATE -w)
endfunction()
