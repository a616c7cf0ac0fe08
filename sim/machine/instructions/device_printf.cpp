#include "sim/machine/instructions/device_printf.hpp"

#include <cstdio>

#include "sim/machine/memory_port.hpp"

namespace b200sim::machine {
namespace {

template <typename T>
std::string host_format(const std::string& specifier, T value) {
  constexpr int kLongest = 1 << 16;
  std::string text(std::clamp(std::snprintf(nullptr, 0, specifier.c_str(), value), 0, kLongest), '\0');
  std::snprintf(text.data(), text.size() + 1, specifier.c_str(), value);
  return text;
}

/// The packed arguments, each aligned to its own size.
struct PrintfArguments {
  Warp& warp;
  const Site& site;
  uint32_t lane;
  uint64_t address;
  int count = 0;

  template <typename T>
  T next() {
    address = (address + sizeof(T) - 1) / sizeof(T) * sizeof(T);
    T value;
    std::memcpy(&value, peek_memory(warp, site, lane, address, sizeof(T)), sizeof(T));
    address += sizeof(T);
    ++count;
    return value;
  }
};

/// `specifier` is `%` with its flags, width and precision.
std::string convert(const std::string& specifier, std::string_view size, char conversion, PrintfArguments& arguments) {
  const auto is_one_of = [&](std::string_view conversions) {
    return conversions.find(conversion) != std::string_view::npos;
  };
  const bool is_wide = !size.empty() && size[0] != 'h';
  if (conversion == '%') return "%";
  if (conversion == 'c') return host_format(specifier + 'c', arguments.next<int>());
  if (is_one_of("diuoxX") && is_wide) return host_format(specifier + "ll" + conversion, arguments.next<long long>());
  if (is_one_of("diuoxX")) return host_format(specifier + std::string(size) + conversion, arguments.next<int>());
  if (is_one_of("eEfFgGaA")) return host_format(specifier + conversion, arguments.next<double>());
  if (conversion == 'p') return host_format(specifier + 'p', arguments.next<void*>());
  if (conversion != 's') return specifier + std::string(size) + conversion;
  const auto address = arguments.next<uint64_t>();
  const std::string text =
      address == 0 ? "(null)" : read_string(arguments.warp, arguments.site, arguments.lane, address);
  return host_format(specifier + 's', text.c_str());
}

}  // namespace

std::string read_string(Warp& warp, const Site& site, uint32_t lane, uint64_t address) {
  std::string text;
  while (const uint8_t character = *peek_memory(warp, site, lane, address++, 1)) text += static_cast<char>(character);
  return text;
}

Printed format_printf(Warp& warp, const Site& site, uint32_t lane, uint64_t format, uint64_t arguments) {
  const std::string pattern = read_string(warp, site, lane, format);
  PrintfArguments values{warp, site, lane, arguments};
  std::string text;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const size_t size_at =
        pattern[at] == '%' ? pattern.find_first_not_of("-+ #0123456789.*", at + 1) : std::string::npos;
    const size_t end = pattern.find_first_not_of("hlztj", size_at);
    if (end == std::string::npos) {
      text += pattern[at];
      continue;
    }
    std::string specifier;
    for (; at < size_at; ++at)
      specifier += pattern[at] == '*' ? std::to_string(values.next<int>()) : std::string(1, pattern[at]);
    text += convert(specifier, std::string_view(pattern).substr(size_at, end - size_at), pattern[end], values);
    at = end;
  }
  return {text, values.count};
}

}  // namespace b200sim::machine
