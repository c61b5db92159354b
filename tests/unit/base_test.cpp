#include <bit>
#include <cmath>

#include "base/paths.hpp"
#include "base/pci_address.hpp"
#include "base/spelling.hpp"
#include "cases.hpp"
#include "collect/matmul.hpp"
#include "facts/codec.hpp"
#include "python/activation.hpp"
#include "python/requirement.hpp"
#include "render/layout.hpp"

namespace gpuready {
namespace {

TEST_CASE("versions keep their spelling and compare by number") {
  CHECK(version("535.104.05").text() == "535.104.05");
  CHECK(version("2.5.1+cu124").text() == "2.5.1");
  CHECK(version("2.10") > version("2.9.1"));
  CHECK(version("13.x").text() == "13");
  CHECK(!Version::parse("x1"));
  CHECK(!Version::parse("99999999999"));
  CHECK(PciAddress::parse("00000000:3B:00.0").value().text() == "0000:3b:00.0");
}

TEST_CASE("users' text stays text") {
  CHECK(printable("a\x1b[2Jb\n\xc2\x9b\xc3\xa9") == "a\\x1b[2Jb\\x0a\\xc2\\x9b\xc3\xa9");
  CHECK(shell_word("/a/b-c") == "/a/b-c");
  CHECK(shell_word("it's $HOME") == "'it'\\''s $HOME'");
  CHECK(shell_word("a\nb'") == "$'a\\x0ab\\''");
  CHECK(shell_word("") == "''");
}

TEST_CASE("paths") {
  CHECK(tidy_path("/a/b/../../../c/./d/") == "/c/d");
  CHECK(tidy_path("../a/..") == "..");
  CHECK(!is_under("/opt/cuda-12", "/opt/cuda"));
  CHECK(nearest("arch-not-bilt", {"jit-only", "arch-not-built"}) == "arch-not-built");
  CHECK(!nearest("zebra", {"jit-only"}));
}

TEST_CASE("long lines are broken at 80 columns, and commands so that a shell joins them again") {
  Layout layout(false);
  const auto path = "/" + std::string(70, 'a') + "/" + std::string(90, 'b');
  layout.paragraph("      ", "see " + path);
  layout.command("      Fix  ", "install 'two words' " + path);
  for (const auto line : split(layout.text(), '\n')) CHECK(line.size() <= 80);
  std::string joined(after(layout.text(), "Fix  "));
  while (joined.contains("\\\n")) joined.erase(joined.find("\\\n"), 2);
  CHECK(joined == "install 'two words' " + path + "\n");
}

TEST_CASE("requirements") {
  const auto all = requirements_in(
      "Name: x\nRequires-Dist: Hugging_Face.hub[cli] (>=0.30,<1.0)\nRequires-Dist: b~=2.1.3; extra == "
      "'x'\n\nRequires-Dist: prose");
  REQUIRE(all.size() == 2);
  CHECK(all[0].name == "hugging-face-hub");
  CHECK(all[0].allows("0.36.0"));
  CHECK(!all[0].allows("1.16"));
  CHECK(all[1].is_conditional);
  CHECK(all[1].allows("2.1.9"));
  CHECK(!all[1].allows("2.2.0"));
  CHECK(Requirement{.specifiers = "==2.1.*"}.allows("2.1"));
  CHECK(!Requirement{.specifiers = "==2.1.*"}.allows("2.10.0"));
}

TEST_CASE("variables are expanded only where no shell is needed") {
  Files files;
  const Variables variables{{{"CONDA_PREFIX", "/env"}}};
  CHECK(expand_variables(files, "$CONDA_PREFIX/lib${LD_LIBRARY_PATH:+:${LD_LIBRARY_PATH}}", variables) == "/env/lib");
  CHECK(!expand_variables(files, "$(python -c x)/lib", variables));
  CHECK(!expand_variables(files, "$SCRATCH/lib", variables));
}

TEST_CASE("what one worker publishes leaves the others' facts alone") {
  auto seen = with_packages({framework("torch", "2.5.1", "12.4", {part("sm_90a")})});
  decode_into(seen, encode({.node = {.trials = {{"cpu", {{.units = 3}}}}}}));
  Case copy;
  decode_into(copy, encode({seen.node, seen.launch()}));
  CHECK(copy.node.trials.at("cpu").at(0).units == 3);
  CHECK(copy.software().at(0)->packages.at(0).files.at(0).code.architectures() == Strings{"sm_90a"});
  CHECK_THROWS(decode_into(copy, encode({seen.node, seen.launch()}).substr(0, 100)));
}

template <class Real, class Bits>
void check_problem(std::uint64_t seed) {
  const MatmulProblem<Real> problem(seed);
  Bits ones = 0;
  Bits zeros = 0;
  bool is_exact = true;
  for (std::size_t index = 0; index < matmul_values; ++index) {
    // Backwards and unfused, unlike any kernel.
    Real sum = 0;
    for (auto step = matmul_depth; step-- > 0;)
      sum += problem.a[(index / matmul_side * matmul_depth) + step] *
             problem.b[(step * matmul_side) + (index % matmul_side)];
    is_exact = is_exact && std::bit_cast<Bits>(sum) == std::bit_cast<Bits>(problem.expected[index]);
    ones |= std::bit_cast<Bits>(sum);
    zeros |= ~std::bit_cast<Bits>(sum);
  }
  CHECK(is_exact);
  CHECK((ones & zeros) == ~Bits{0});
}

TEST_CASE("the matmul is exact in any order, and sets and clears every bit of its output") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    check_problem<float, std::uint32_t>(seed);
    check_problem<double, std::uint64_t>(seed);
  }
  CHECK(MatmulProblem<float>(1).a != MatmulProblem<float>(2).a);
}

}  // namespace
}  // namespace gpuready
