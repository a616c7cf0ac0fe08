// One call of b200attn_forward on tensors in files: what the Python package runs under `b200sim run`.
// A process of its own keeps the simulator's CUDA runtime apart from the real one that PyTorch may have loaded.
//
// FOLDER holds `params` (a b200attn_params) and `q`, `k`, `v`, `o`. Prints the call's status, then its message.
#include <algorithm>
#include <fstream>
#include <iostream>
#include <vector>

#include "kernels/library/launch.hpp"

namespace b200attn {
namespace {

std::vector<char> read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  std::vector<char> bytes(file ? static_cast<size_t>(file.tellg()) : 0);
  if (!file.seekg(0).read(bytes.data(), std::ssize(bytes))) throw std::runtime_error("cannot read " + path);
  return bytes;
}

void* allocate(size_t bytes) {
  void* device = nullptr;
  check_cuda(cudaMalloc(&device, bytes), "allocating a tensor");
  return device;
}

void* upload(const std::string& path) {
  const std::vector<char> bytes = read_file(path);
  void* device = allocate(bytes.size());
  check_cuda(cudaMemcpy(device, bytes.data(), bytes.size(), cudaMemcpyHostToDevice), "copying an input");
  return device;
}

void call(const std::string& folder) {
  Params params{};
  const std::vector<char> stored = read_file(folder + "/params");
  if (stored.size() != sizeof params) throw std::runtime_error("the package and its library are of different versions");
  std::ranges::copy(stored, reinterpret_cast<char*>(&params));

  std::vector<char> output = read_file(folder + "/o");
  params.q = upload(folder + "/q");
  params.k = upload(folder + "/k");
  params.v = upload(folder + "/v");
  params.o = allocate(output.size());
  const b200attn_status status = b200attn_forward(&params);
  if (status == B200ATTN_SUCCESS) {
    check_cuda(cudaMemcpy(output.data(), params.o, output.size(), cudaMemcpyDeviceToHost), "running the kernel");
    std::ofstream file(folder + "/o", std::ios::binary);
    if (!file.write(output.data(), std::ssize(output)).flush()) throw std::runtime_error("cannot write the output");
  }
  std::cout << status << '\n' << b200attn_last_error();
}

}  // namespace
}  // namespace b200attn

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::runtime_error("usage: b200attn_call FOLDER (the Python package runs this for you)");
    b200attn::call(argv[1]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "b200attn_call: " << error.what() << '\n';
    return 2;
  }
}
