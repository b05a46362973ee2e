# shellcheck shell=bash disable=SC2034
# What the scripts need, and how they get it. They source this file from the project's root.

# Debian 12's default Boost has no Boost.URL, and its PyTorch exports without onnx.
# Systems derived from Debian 12 keep this file.
if grep -qs '^12\.' /etc/debian_version; then
  BOOST_PACKAGES=(libboost1.81-dev libboost-url1.81-dev)
  TORCH_PACKAGES=(python3-torch)
else
  BOOST_PACKAGES=(libboost-dev libboost-url-dev)
  TORCH_PACKAGES=(python3-torch python3-onnx)
fi

LIBRARY_PACKAGES=(
  libeigen3-dev libfmt-dev libhwy-dev libprotozero-dev libsndfile1-dev nlohmann-json3-dev
  libmpg123-dev libogg-dev
)
# RtAudio would bring JACK 1, which cannot be installed beside the tests' JACK 2.
COMMAND_PACKAGES=(
  libcli11-dev libcsv-dev "${BOOST_PACKAGES[@]}" libspdlog-dev prometheus-cpp-dev
  libedf-dev libmosquitto-dev libsystemd-dev libasound2-dev libjack-jackd2-dev librtaudio-dev lv2-dev
)
# The tests build the library again as a wheel and as a subproject, which ccache makes quick.
BUILD_PACKAGES=(
  g++ ccache cmake ninja-build pkg-config doctest-dev libjs-chart.js "${LIBRARY_PACKAGES[@]}" "${COMMAND_PACKAGES[@]}"
)
PACKAGING_PACKAGES=(dpkg-dev file)
CROSS_PACKAGES=(g++-aarch64-linux-gnu cmake libjs-chart.js mmdebstrap ninja-build pkg-config qemu-user)
WEB_PACKAGES=(ccache cmake libprotozero-dev ninja-build)
PYTHON_PACKAGES=(python3-venv python3-dev)
# The README goes on from the demo with pip.
DEMO_PACKAGES=(sox "${PYTHON_PACKAGES[@]}")
MQTT_PACKAGES=(mosquitto mosquitto-clients openssl)
PLUGIN_PACKAGES=(lilv-utils sordi pipewire-bin libpipewire-0.3-modules)
SPARK_PACKAGES=(default-jre-headless procps)
QUICK_TEST_PACKAGES=("${PYTHON_PACKAGES[@]}" curl ffmpeg graphviz openssl sox time)
# PyPI's PyTorch would bring gigabytes of CUDA.
TEST_PACKAGES=(
  "${QUICK_TEST_PACKAGES[@]}" "${PACKAGING_PACKAGES[@]}" "${MQTT_PACKAGES[@]}" "${SPARK_PACKAGES[@]}"
  "${PLUGIN_PACKAGES[@]}" "${TORCH_PACKAGES[@]}" chromium chromium-driver git jackd2
)
# The tests that drive JACK, a browser and Spark. Each folder has Python requirements of its own.
HEAVY_TEST_FOLDERS=(tests/apps/live tests/apps/daemon/web tests/python/spark tests/web)
MANUAL_PACKAGES=(doxygen python3-venv)
BENCH_PACKAGES=(python3-venv)
LINT_PACKAGES=("${PYTHON_PACKAGES[@]}" git clang-format clang-tidy eslint shellcheck)
CI_PACKAGES=(clang libclang-rt-dev nginx)
WINDOWS_PACKAGES=(cmake ninja-build wine wine64)
PORTABLE_CHECK_PACKAGES=(clang libprotozero-dev libstdc++-12-dev-i386-cross)

# Where the scripts for other platforms keep their compilers, libraries and clean roots.
TOOLCHAINS=${PULSELINE_TOOLCHAINS:-$PWD/build/toolchains}

# Installs those of the named packages that are missing, on Debian and on systems derived from it. In a conda
# environment with a compiler, such as that of environment.yml, it does nothing. Elsewhere it only names them.
need_packages() {
  [[ -z ${CONDA_PREFIX:-} || ! -x $CONDA_PREFIX/bin/c++ ]] || return 0
  local advice="The environment of environment.yml needs no root: see docs/install.md"
  if [[ ! -f /etc/debian_version ]]; then
    printf 'This is not Debian, so nothing is installed for you. This step uses: %s\n%s\n' "$*" "$advice" >&2
    return
  fi
  local package missing=() offered=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      printf 'Packages are missing, and there is no sudo. As root, run: apt-get install %s\n%s\n' \
        "${missing[*]}" "$advice" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  # A derived system may lack a few. The build then fetches the library, or leaves out the part that needs it.
  local available
  available=$(LC_ALL=C apt-cache policy "${missing[@]}" | awk '/^[^ ]/ { name = $1 } /Candidate: [^(]/ { print name }')
  for package in "${missing[@]}"; do
    if grep -qxF "$package:" <<<"$available"; then
      offered+=("$package")
    else
      echo "This system has no package $package, so this step goes on without it" >&2
    fi
  done
  ((${#offered[@]})) || return 0
  echo "Installing ${offered[*]}" >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends --no-remove "${offered[@]}" && return
  echo "Nothing is removed for you. To see what stands in the way, run: apt-get install ${offered[*]}" >&2
  return 1
}

# need_python FOLDER...
# Puts the Python tools on the path: those of $PULSELINE_VENV, or else of build/venv, kept up to date with the
# requirements.txt of each FOLDER.
need_python() {
  local folder installed venv=${PULSELINE_VENV:-$PWD/build/venv}
  for folder in "$@"; do
    installed=$venv/${folder//\//-}-requirements.txt
    if [[ -z ${PULSELINE_VENV:-} ]] && ! cmp -s "$folder/requirements.txt" "$installed"; then
      echo "Installing $folder/requirements.txt in build/venv" >&2
      [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
      "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$folder/requirements.txt"
      cp "$folder/requirements.txt" "$installed"
    fi
  done
  PATH=$venv/bin:$PATH
}

# Puts conda-forge's CPU build of a current PyTorch in build/torch, for the tests of its default ONNX exporter, which
# Debian's PyTorch lacks. It needs micromamba. Without it, those tests are skipped.
need_current_torch() {
  [[ -n ${PULSELINE_CURRENT_TORCH_PYTHON:-} || -x build/torch/bin/python ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "There is no micromamba, so PyTorch's default exporter is not tested" >&2
    return
  fi
  # With the tests' own version of Python, it can import the module that they build.
  # PyTorch 2.13 needs a newer onnx-ir than conda-forge gives it.
  local version
  version=$(python3 -c 'import sysconfig; print(sysconfig.get_python_version())')
  micromamba create --yes --quiet --prefix "$PWD/build/torch" --channel conda-forge \
    "python=$version" pytorch-cpu=2.10 onnxscript
}

# Puts Emscripten, node and TypeScript at the end of the path, with the headers of the libraries. They come from
# conda-forge, into $PULSELINE_WEB_TOOLCHAIN or else build/web-toolchain. Debian's Emscripten and Highway are too old.
need_web_toolchain() {
  web_toolchain=${PULSELINE_WEB_TOOLCHAIN:-$PWD/build/web-toolchain}
  need_conda "$web_toolchain/emscripten" emscripten=4.0.9 libhwy=1.4 fmt=12 eigen=5 nlohmann_json=3.12 typescript
  # That Emscripten brings an older Binaryen than its optimiser needs.
  need_conda "$web_toolchain/binaryen" binaryen=121
  export EM_BINARYEN_ROOT=$web_toolchain/binaryen
  PATH=$PATH:$web_toolchain/emscripten/lib/node_modules/typescript/bin:$web_toolchain/emscripten/bin
}

# CMake's option to build the Python module too, for the interpreter that need_python has put on the path.
with_python() { echo "-DPULSELINE_PYTHON=$(command -v python3)"; }

# The jobs to run at once: $CMAKE_BUILD_PARALLEL_LEVEL, or one a core.
job_count() { echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}"; }

# need_conda FOLDER [OPTION | PACKAGE]...
# Makes an environment of conda-forge's packages, unless FOLDER was already made with the same arguments.
need_conda() {
  local folder=$1 stamp=$1/conda-meta/pulseline-arguments
  shift
  [[ ! -f $stamp || $(<"$stamp") != "$*" ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "This step takes packages from conda-forge. Install micromamba, and run it again" >&2
    return 1
  fi
  # micromamba refuses the folder that a failed run has left, and --quiet would hide its errors.
  rm -rf "$folder"
  micromamba create --yes --prefix "$folder" --override-channels --channel conda-forge "$@" >/dev/null
  echo "$*" >"$stamp"
}
