# What ./lab and .ci need installed, and how to get it. Sourced from the repository's root.

build=${B200SIM_BUILD:-build}
cache=${B200SIM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/b200sim}
developer_tools=$cache/dev

system_packages=(g++ cmake ninja-build pkg-config git libeigen3-dev libfmt-dev libcli11-dev nlohmann-json3-dev
  libhwy-dev libzstd-dev liblz4-dev libedit-dev libgtest-dev libgmock-dev graphviz)

say() { printf 'lab: %s\n' "$*" >&2; }
fail() {
  say "$*"
  exit 2
}

# Does nothing on a system without apt: there, CMake says what is missing.
apt_install() {
  command -v dpkg-query >/dev/null && command -v apt-get >/dev/null || return 0
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "installing with apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" \
    >/dev/null || fail "that did not work; as root, run: apt-get install ${missing[*]}"
}

conda_client() { command -v micromamba || command -v mamba || command -v conda; }

# conda_install FOLDER PACKAGE...: fails if there is no conda client.
conda_install() {
  local folder=$1 client
  shift
  [[ $(cat "$folder/.packages" 2>/dev/null) == "$*" ]] && return
  client=$(conda_client) || return 1
  say "installing from conda-forge into $folder: $*"
  rm -rf "$folder"
  "$client" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" >&2 || return 1
  echo "$*" >"$folder/.packages"
}

# The linters, and the optional oracles of the tests: CuTe's headers and the disassembler.
install_developer_tools() {
  conda_install "$developer_tools" clang-tools=22 clangxx=22 ruff cutlass cuda-cuobjdump=13.0 cuda-nvdisasm=13.0
}

is_cuda_13() { [[ $("$1" --version 2>/dev/null) =~ release\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 13)); }

# Sets $nvcc, to nothing if there is none to be had.
find_nvcc() {
  for nvcc in "${CUDACXX:-}" "$(command -v nvcc)" /usr/local/cuda/bin/nvcc; do
    is_cuda_13 "$nvcc" && return
  done
  nvcc=
  if conda_install "$cache/cuda" cuda-nvcc=13.0 cuda-nvdisasm=13.0; then nvcc=$cache/cuda/bin/nvcc; fi
}

configure() {
  local options=(-DB200SIM_DEVELOPER_TOOLS="$developer_tools" -DB200SIM_CUDA=OFF)
  [[ -z $nvcc ]] || options+=(-DB200SIM_CUDA=ON -DCMAKE_CUDA_COMPILER="$nvcc")
  [[ -z ${CI:-} ]] || options+=(-DB200SIM_WERROR=ON)
  [[ -f $build/CMakeCache.txt ]] || ! command -v ninja >/dev/null || options+=(-G Ninja)
  cmake -S . -B "$build" --log-level=WARNING --no-warn-unused-cli "${options[@]}" "$@" >/dev/null ||
    fail "CMake could not configure the build. It needs g++ 12 or later, CMake 3.25, pkg-config, Eigen, fmt, CLI11," \
      "nlohmann/json, Highway, zstd, LZ4, libedit, GoogleTest and Graphviz; on Debian: ${system_packages[*]}"
}

set_up() {
  case $(uname -sm) in
    "Linux aarch64") ;;
    "Linux x86_64") grep -qw avx2 /proc/cpuinfo || fail "on x86-64, b200sim needs a CPU with AVX2" ;;
    *) fail "b200sim needs Linux, on x86-64 or aarch64" ;;
  esac
  apt_install "${system_packages[@]}"
  find_nvcc
  [[ -n $nvcc ]] || say "there is no nvcc 13, and no micromamba, mamba or conda to fetch it with:" \
    "only the layout commands and figures are built"
  configure "$@"
}

require_nvcc() {
  [[ -n $nvcc ]] || fail "this needs CUDA Toolkit 13 (no GPU or driver): install it, or install micromamba and run this again"
}

# The timing model reads machine code through nvdisasm, which a partial toolkit may lack.
install_disassembler() {
  [[ -z $nvcc || -x $(dirname "$nvcc")/nvdisasm ]] || command -v nvdisasm >/dev/null || install_developer_tools ||
    say "there is no nvdisasm, and no conda client to fetch it with: estimated times will be rougher than the manual's"
}

# Progress goes to stderr, so that stdout is the command's own.
build_targets() { cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2; }
