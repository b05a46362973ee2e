# shellcheck shell=bash
# Clean Debian roots. Source this after scripts/dependencies.sh. All of it needs root.

# new_root FOLDER SUITE
# Makes FOLDER a minimal Debian. One that is never entered is kept in $TOOLCHAINS, to copy from.
new_root() {
  local folder=$1 suite=$2 pristine=$TOOLCHAINS/pristine-$2
  if [[ ! -d $pristine ]]; then
    need_packages debian-archive-keyring mmdebstrap
    rm -rf --one-file-system "$pristine.partial"
    mkdir -p "$TOOLCHAINS"
    mmdebstrap --quiet --variant=apt "$suite" "$pristine.partial"
    mv "$pristine.partial" "$pristine"
  fi
  rm -rf --one-file-system "$folder"
  cp --archive "$pristine" "$folder"
  # So that it reaches the registries as the host does.
  cp --dereference /etc/hosts /etc/resolv.conf "$folder/etc/"
  cp --dereference "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" "$folder/etc/host-authorities.pem"
  echo force-unsafe-io >"$folder/etc/dpkg/dpkg.cfg.d/throwaway"
  # A package would otherwise start its service, on the host's ports.
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$folder/usr/sbin/policy-rc.d"
  [[ -z ${PULSELINE_DOWNLOADS:-} ]] || cp --recursive "$PULSELINE_DOWNLOADS" "$folder/downloads"
}

# copy_checkout FOLDER
# Copies what a clone would have, with the changes that are not yet committed.
copy_checkout() {
  mkdir -p "$1"
  git ls-files -z --cached --others --exclude-standard |
    tar --create --null --ignore-failed-read --files-from - | tar --extract --directory "$1"
}

# in_root FOLDER USER COMMAND...
# Runs a command in the root's /pulseline, with none of the host's environment. Its mounts and processes end with it.
in_root() {
  local folder=$1 user=$2 home=/home/$2 name environment=()
  shift 2
  [[ $user != root ]] || home=/root
  for name in SSL_CERT_FILE PIP_CERT MAMBA_SSL_VERIFY; do environment+=("$name=/etc/host-authorities.pem"); done
  for name in http_proxy https_proxy no_proxy CMAKE_BUILD_PARALLEL_LEVEL; do
    [[ -z ${!name:-} ]] || environment+=("$name=${!name}")
  done
  [[ ! -d $folder/downloads ]] || environment+=(PULSELINE_DOWNLOADS=/downloads)
  mkdir -p "$folder/pulseline"
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child --mount-proc="$folder/proc" bash -c '
    mount --rbind /dev "$1/dev" && mount --rbind /sys "$1/sys" && exec chroot --userspec="$2:$2" "$1" "${@:3}"' - \
    "$folder" "$user" env --ignore-environment --chdir=/pulseline HOME="$home" LANG=C.UTF-8 \
    PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "${environment[@]}" bash -c '"$@"; exit' - "$@"
}
