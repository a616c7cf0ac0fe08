// One call of b200attn_forward on tensors in files: what the Python package runs under `b200sim run`.
// A process of its own keeps the simulator's CUDA runtime apart from the real one that PyTorch may have loaded.
//
// FOLDER holds `params` (a b200attn_params) and a file for each of its tensors. Prints the call's status, then its
// message.
#include <algorithm>
#include <filesystem>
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

/// Fills the file, which already has the tensor's size.
void download(const void* device, const std::string& path) {
  std::vector<char> bytes(std::filesystem::file_size(path));
  check_cuda(cudaMemcpy(bytes.data(), device, bytes.size(), cudaMemcpyDeviceToHost), "running the kernel");
  std::ofstream file(path, std::ios::binary);
  if (!file.write(bytes.data(), std::ssize(bytes)).flush()) throw std::runtime_error("cannot write " + path);
}

void call(const std::string& folder) {
  Params params{};
  const std::vector<char> stored = read_file(folder + "/params");
  if (stored.size() != sizeof params) throw std::runtime_error("the package and its library are of different versions");
  std::ranges::copy(stored, reinterpret_cast<char*>(&params));

  params.q = upload(folder + "/q");
  params.k = upload(folder + "/k");
  params.v = upload(folder + "/v");
  params.o = allocate(std::filesystem::file_size(folder + "/o"));
  if (params.key_mask != nullptr) params.key_mask = upload(folder + "/key_mask");
  if (params.lse != nullptr) params.lse = static_cast<float*>(allocate(std::filesystem::file_size(folder + "/lse")));

  b200attn_status status = b200attn_workspace_size(&params, &params.workspace_bytes);
  if (params.workspace_bytes > 0) params.workspace = allocate(params.workspace_bytes);
  if (status == B200ATTN_SUCCESS) status = b200attn_forward(&params);
  if (status == B200ATTN_SUCCESS) {
    download(params.o, folder + "/o");
    if (params.lse != nullptr) download(params.lse, folder + "/lse");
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
