# All that scripts/demo and scripts/test need, on any Linux and without root. See docs/install.md.
name: pulseline
channels: [conda-forge, nodefaults]
dependencies:
  # Tools
  - gxx
  - binutils
  - ccache
  - cmake
  - ninja
  - pkg-config
  # The library
  - eigen
  - fmt
  - libhwy
  - nlohmann_json
  - libsndfile
  - libogg
  - mpg123
  # The command and the daemon. An older spdlog would be chosen for being bound to no version of fmt.
  - cli11
  - libboost-devel
  - mosquitto
  - prometheus-cpp
  - spdlog>=1.16
  # The demo and the tests. Their Python packages have no wheels for the newest Python.
  - curl
  - doctest
  - ffmpeg
  - git
  - graphviz
  - openjdk=21
  - openssl
  - procps-ng
  - python=3.13
  - sox
  - time
