// In place of libFuzzer, for any compiler: runs each file named, and the same few hundred damaged copies of it each
// time.
#include <fstream>
#include <random>
#include <sstream>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size);

int main(int count, char** arguments) {
  for (int file = 1; file < count; ++file) {
    std::stringstream content;
    content << std::ifstream(arguments[file]).rdbuf();
    const auto seed = content.str();
    std::mt19937 random(file);
    for (int copy = 0; copy < 150; ++copy) {
      std::vector<char> bytes(seed.begin(), seed.end());
      for (int change = 0; change < copy % 6 && !bytes.empty(); ++change) {
        const auto place = random() % bytes.size();
        const auto kind = random() % 8;
        if (kind == 0) bytes.resize(place);
        if (kind == 1) bytes.erase(bytes.begin() + static_cast<std::ptrdiff_t>(place));
        if (kind > 1) bytes[place] = kind < 5 ? static_cast<char>(random()) : seed[random() % seed.size()];
      }
      LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
    }
  }
}
