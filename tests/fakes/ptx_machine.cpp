#include "ptx_machine.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <iterator>
#include <sstream>
#include <stdexcept>

namespace fake {
namespace {

// Slots that every kernel has.
enum : std::uint8_t { always, thread_index, block_index, multiprocessor_index };

std::vector<std::string> words_of(std::string line) {
  line = line.substr(0, line.find("//"));
  std::ranges::replace_if(line, [](char letter) { return letter == ',' || letter == ';'; }, ' ');
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

template <class Real, class Bits>
std::uint64_t fused(std::uint64_t a, std::uint64_t b, std::uint64_t c) {
  const auto real = [](std::uint64_t bits) { return std::bit_cast<Real>(static_cast<Bits>(bits)); };
  return std::bit_cast<Bits>(std::fma(real(a), real(b), real(c)));
}

}  // namespace

PtxKernel::PtxKernel(const std::string& ptx, const std::string& name)
    : slots_{{"%tid.x", thread_index}, {"%ctaid.x", block_index}, {"%smid", multiprocessor_index}},
      initial_{1, 0, 0, 0} {
  const auto start = ptx.find(".entry " + name + "(");
  if (start == std::string::npos) throw std::invalid_argument("no kernel " + name);
  // Of each list of registers only the first is kept, and each instruction is put on one line.
  auto body = ptx.substr(start, ptx.find("\n}", start) - start);
  for (auto open = body.find("{%"); open != std::string::npos; open = body.find("{%", open)) {
    const auto lead = body.find_last_not_of(" \t\n", open - 1) + 1;
    body.replace(lead, body.find('}', open) + 1 - lead, " " + body.substr(open + 1, body.find(',', open) - open - 1));
    open = lead;
  }
  std::istringstream lines(body);
  for (std::string line; std::getline(lines, line);) {
    const auto words = words_of(line);
    if (words.empty() || words[0] == ")" || words[0] == "{") continue;
    if (words[0] == ".param") {
      parameters_.emplace_back(slot(words.back()), words[1] == ".u32" ? 4 : 8);
    } else if (words[0] == ".shared") {
      const auto bracket = words.back().find('[');
      const auto array = slot(words.back().substr(0, bracket));
      initial_[array] = shared_bytes_;
      shared_bytes_ += std::stoul(words.back().substr(bracket + 1));
    } else if (words[0].ends_with(':')) {
      const auto label = slot(words[0].substr(0, words[0].size() - 1));
      initial_[label] = program_.size();
    } else if (!words[0].starts_with('.')) {
      add_instruction(words);
    }
  }
}

std::size_t PtxKernel::slot(const std::string& operand) {
  const auto [place, is_new] = slots_.try_emplace(operand, initial_.size());
  if (!is_new) return place->second;
  const bool is_float = operand.starts_with("0f") || operand.starts_with("0d");
  const bool is_number = operand[0] == '-' || (operand[0] >= '0' && operand[0] <= '9');
  // A register that is read before it is written shows in the result.
  initial_.push_back(is_float    ? std::stoull(operand.substr(2), nullptr, 16)
                     : is_number ? std::stoull(operand)
                                 : 0xdeadbeef);
  return place->second;
}

void PtxKernel::add_instruction(std::vector<std::string> words) {
  using enum Operation;
  // clang-format off
  static const std::map<std::string, Operation> by_name{
      {"mov", move}, {"cvta.to.global", move}, {"cvta.global", move}, {"cvt.u64", move}, {"ld.param", move},
      {"add", add}, {"sub", subtract}, {"mul.lo", multiply}, {"mul.wide", multiply_wide}, {"div", divide},
      {"shl", shift_left}, {"shr", shift_right}, {"and", bit_and}, {"or", bit_or}, {"bfe", bit_field},
      {"fma.rn", fma32}, {"selp", select}, {"setp.eq", is_equal}, {"setp.ne", is_unequal}, {"setp.lt", is_less},
      {"setp.gt", is_greater}, {"ld.shared", load_shared}, {"ld.global", load_global}, {"st.shared", store_shared},
      {"st.global", store_global}, {"bra", branch}, {"bar", barrier}, {"ret", end},
      {"wmma.load.a.sync.row.m16n16k16", load_fragment}, {"wmma.load.b.sync.row.m16n16k16", load_fragment},
      {"wmma.mma.sync.row.row.m16n16k16.f32", multiply_fragments}, {"wmma.store.d.sync.row.m16n16k16", store_fragment}};
  // clang-format on
  Instruction instruction;
  if (words[0].starts_with('@')) {
    instruction.is_negated = words[0].starts_with("@!");
    instruction.guard = slot(words[0].substr(instruction.is_negated ? 2 : 1));
    words.erase(words.begin());
  }
  const auto& opcode = words[0];
  instruction.operation = by_name.at(opcode.substr(0, opcode.rfind('.')));
  const bool is_ordered = instruction.operation == is_less || instruction.operation == is_greater;
  if ((is_ordered || instruction.operation == multiply_wide) && !opcode.ends_with(".u32"))
    throw std::invalid_argument(opcode);
  instruction.bytes = opcode.ends_with("32") && instruction.operation != multiply_wide ? 4 : 8;
  if (instruction.operation == fma32 && instruction.bytes == 8) instruction.operation = fma64;
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    if (!word->starts_with('[')) {
      instruction.operands.push_back(slot(*word));
      continue;
    }
    // An address is two operands: a base and an offset.
    const auto inside = word->substr(1, word->size() - 2);
    instruction.operands.push_back(slot(inside.substr(0, inside.find('+'))));
    instruction.operands.push_back(slot(inside.contains('+') ? inside.substr(inside.find('+') + 1) : "0"));
  }
  instruction.operands.resize(4);
  program_.push_back(std::move(instruction));
}

// The warp acts as one, so its first thread does it all.
void PtxKernel::run_tensor_instruction(const Instruction& instruction, Thread& thread, const Memory& memory) {
  if (thread.slots[thread_index] % 32 != 0) return;
  if (thread.tiles.empty()) thread.tiles.emplace_back();
  const auto operand = [&](std::size_t index) { return thread.slots[instruction.operands[index]]; };
  const auto row_at = [&](std::uint64_t start, std::uint64_t stride_bytes, std::size_t row, std::size_t bytes) {
    if (start % 32 != 0 || stride_bytes % 32 != 0) throw std::out_of_range("a fragment that is not aligned");
    return memory(start + (row * stride_bytes), bytes);
  };
  Tile tile{};
  for (std::size_t row = 0; row < 16; ++row) {
    if (instruction.operation == Operation::store_fragment) {
      std::memcpy(row_at(operand(0) + operand(1), operand(3) * 4, row, 64), &thread.tiles.at(operand(2))[row * 16], 64);
      continue;
    }
    for (std::size_t column = 0; column < 16; ++column) {
      float& value = tile[(row * 16) + column];
      if (instruction.operation == Operation::load_fragment) {
        const unsigned half =
            static_cast<const std::uint16_t*>(row_at(operand(1) + operand(2), operand(3) * 2, row, 32))[column];
        value = std::ldexp(static_cast<float>(1024 + (half & 1023U)), static_cast<int>(half >> 10U) - 25);
        continue;
      }
      value = thread.tiles.at(operand(3))[(row * 16) + column];
      for (std::size_t step = 0; step < 16; ++step)
        value += thread.tiles.at(operand(1))[(row * 16) + step] * thread.tiles.at(operand(2))[(step * 16) + column];
    }
  }
  if (instruction.operation == Operation::store_fragment) return;
  thread.slots[instruction.operands[0]] = thread.tiles.size();
  thread.tiles.push_back(tile);
}

void PtxKernel::run_to_barrier(Thread& thread, std::vector<char>& shared, const Memory& memory) const {
  using enum Operation;
  auto* slots = thread.slots.data();
  const auto in_shared = [&](std::uint64_t address, std::size_t bytes) {
    if (address > shared.size() - bytes) throw std::out_of_range("shared memory");
    return shared.data() + address;
  };
  for (;;) {
    const auto& [operation, bytes, guard, is_negated, operands] = program_.at(thread.next++);
    if ((slots[guard] == 0) != is_negated) continue;
    const auto* named = operands.data();
    const auto mask = bytes == 4 ? 0xffffffffU : ~std::uint64_t{0};
    const auto first = slots[named[0]];
    const auto a = slots[named[1]];
    const auto b = slots[named[2]];
    std::uint64_t result = 0;
    // clang-format off
    switch (operation) {
      case move: result = a; break;
      case add: result = a + b; break;
      case multiply_wide: result = (a & 0xffffffffU) * (b & 0xffffffffU); break;
      case shift_left: result = a << b; break;
      case shift_right: result = (a & mask) >> b; break;
      case is_unequal: result = (a & mask) != (b & mask) ? 1 : 0; break;
      case load_fragment: case multiply_fragments: case store_fragment:
        run_tensor_instruction(program_[thread.next - 1], thread, memory); continue;
      case subtract: result = a - b; break;
      case multiply: result = a * b; break;
      case divide: result = (a & mask) / (b & mask); break;
      case select: result = slots[named[3]] != 0 ? a : b; break;
      case bit_and: result = a & b; break;
      case bit_or: result = a | b; break;
      case bit_field: result = (a >> b) & ((std::uint64_t{1} << slots[named[3]]) - 1); break;
      case fma32: result = fused<float, std::uint32_t>(a, b, slots[named[3]]); break;
      case fma64: result = fused<double, std::uint64_t>(a, b, slots[named[3]]); break;
      case is_equal: result = (a & mask) == (b & mask) ? 1 : 0; break;
      case is_less: result = (a & mask) < (b & mask) ? 1 : 0; break;
      case is_greater: result = (a & mask) > (b & mask) ? 1 : 0; break;
      case load_shared: std::memcpy(&result, in_shared(a + b, bytes), bytes); break;
      case load_global: std::memcpy(&result, memory(a + b, bytes), bytes); break;
      case store_shared: std::memcpy(in_shared(first + a, bytes), &b, bytes); continue;
      case store_global: std::memcpy(memory(first + a, bytes), &b, bytes); continue;
      case branch: thread.next = first; continue;
      case barrier: return;
      case end: thread.ended = true; return;
    }
    // clang-format on
    slots[named[0]] = result & mask;
  }
}

void PtxKernel::run_block(unsigned block, unsigned threads, unsigned multiprocessor, void** arguments,
                          const Memory& memory) const {
  Thread model{.slots = initial_};
  model.slots[block_index] = block;
  model.slots[multiprocessor_index] = multiprocessor;
  for (std::size_t index = 0; index < parameters_.size(); ++index)
    std::memcpy(&model.slots[parameters_[index].first], arguments[index], parameters_[index].second);
  std::vector<Thread> all(threads, model);
  for (unsigned index = 0; index < threads; ++index) all[index].slots[thread_index] = index;
  std::vector<char> shared(shared_bytes_, '\x7f');
  while (!all.empty()) {
    for (auto& thread : all) run_to_barrier(thread, shared, memory);
    std::erase_if(all, [](const Thread& thread) { return thread.ended; });
  }
}

}  // namespace fake
