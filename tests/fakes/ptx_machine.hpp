// Runs the PTX that gpuready ships, one thread at a time from barrier to barrier. It knows only the instructions that
// those kernels use, and throws at any other, or at an address outside the memory that it was given.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace fake {

class PtxKernel {
 public:
  // Returns the host address of `bytes` of device memory.
  using Memory = std::function<void*(std::uint64_t address, std::size_t bytes)>;

  PtxKernel(const std::string& ptx, const std::string& name);

  void run_block(unsigned block, unsigned threads, unsigned multiprocessor, void** arguments,
                 const Memory& memory) const;

 private:
  enum class Operation : std::uint8_t {
    move,
    add,
    multiply_wide,
    shift_left,
    shift_right,
    subtract,
    multiply,
    divide,
    select,
    bit_and,
    bit_or,
    bit_field,
    fma32,
    fma64,
    is_equal,
    is_unequal,
    load_fragment,
    multiply_fragments,
    store_fragment,
    is_less,
    is_greater,
    load_shared,
    load_global,
    store_shared,
    store_global,
    branch,
    barrier,
    end
  };
  // Operands are slots of a thread's registers. Constants and special registers have slots too.
  struct Instruction {
    Operation operation = Operation::end;
    std::size_t bytes = 8;
    std::size_t guard = 0;
    bool is_negated = false;
    std::vector<std::size_t> operands;
  };
  using Tile = std::array<float, 256>;
  struct Thread {
    std::vector<std::uint64_t> slots;
    std::size_t next = 0;
    bool ended = false;
    // A fragment is opaque, so its first register names a whole matrix here, counted from 1. 0 is all zeros.
    std::vector<Tile> tiles;
  };

  static void run_tensor_instruction(const Instruction& instruction, Thread& thread, const Memory& memory);
  void add_instruction(std::vector<std::string> words);
  std::size_t slot(const std::string& operand);
  void run_to_barrier(Thread& thread, std::vector<char>& shared, const Memory& memory) const;

  std::map<std::string, std::size_t> slots_;
  std::vector<std::uint64_t> initial_;
  // The slot and the size of each.
  std::vector<std::pair<std::size_t, std::size_t>> parameters_;
  std::vector<Instruction> program_;
  std::size_t shared_bytes_ = 0;
};

}  // namespace fake
