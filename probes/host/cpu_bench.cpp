#include <cstdlib>

#include "base/files.hpp"
#include "base/parallel.hpp"
#include "collect/benchmark.hpp"
#include "probes/host/built_in/multiply.hpp"
#include "probes/host/probe.hpp"

namespace gpuready {
namespace {

template <class Integer>
std::optional<Contender> cblas(const SharedLibrary& library, const std::string& symbol) {
  constexpr int row_major = 101;
  constexpr int as_it_is = 111;
  auto* sgemm = library.find<void(int, int, int, Integer, Integer, Integer, float, const float*, Integer, const float*,
                                  Integer, float, float*, Integer)>(symbol.c_str());
  if (sgemm == nullptr) return std::nullopt;
  return Contender{"FP32", [sgemm](const Product& product) {
                     const auto n = static_cast<Integer>(product.size);
                     sgemm(row_major, as_it_is, as_it_is, n, n, n, 1, floats_at(product.a), n, floats_at(product.b), n,
                           0, floats_at(product.c), n);
                   }};
}

std::optional<Contender> use_library(const SharedLibrary& library, Timings& timings) {
  if (auto* describe = library.find<void(char*, int)>("MKL_Get_Version_String")) {
    std::array<char, 200> text{};
    describe(text.data(), text.size() - 1);
    timings.library = formatted("MKL {}", before(before(after(text.data(), "Version "), " "), "-"));
    return cblas<int>(library, "cblas_sgemm");
  }
  // NumPy's copies have a prefix or a suffix on every name.
  for (const auto* prefix : {"", "scipy_"}) {
    for (const auto* suffix : {"", "64_"}) {
      auto* describe = library.find<const char*()>(formatted("{}openblas_get_config{}", prefix, suffix).c_str());
      if (describe == nullptr) continue;
      const std::string_view description = describe();
      if (auto* threads = library.find<int()>(formatted("{}openblas_get_num_threads{}", prefix, suffix).c_str()))
        timings.threads = threads();
      timings.library = description.starts_with("OpenBLAS ")
                            ? formatted("OpenBLAS {}", before(after(description, " "), " "))
                            : "OpenBLAS";
      return (description.contains("USE64BITINT") ? cblas<std::int64_t>
                                                  : cblas<int>)(library, formatted("{}cblas_sgemm{}", prefix, suffix));
    }
  }
  return std::nullopt;
}

std::pair<MultiplyRows*, const char*> best_built_in() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) return {multiply_avx512, "AVX-512"};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return {multiply_avx2, "AVX2"};
  return {multiply_baseline, "SSE2"};
#else
  return {multiply_baseline, "NEON"};
#endif
}

Contender use_built_in(int threads, Timings& timings) {
  const auto [multiply, unit] = best_built_in();
  timings = {.source = formatted("Eigen with {}", unit), .threads = threads};
  return {"FP32", [multiply, threads](const Product& product) {
            const std::size_t size = product.size;
            // A thread is not worth starting for fewer rows.
            const auto parts = std::clamp<std::size_t>(size / 64, 1, threads);
            in_parallel(
                parts,
                [&](std::size_t part) {
                  const auto first = size * part / parts;
                  multiply(floats_at(product.a) + (first * size), floats_at(product.b),
                           floats_at(product.c) + (first * size),
                           static_cast<std::ptrdiff_t>((size * (part + 1) / parts) - first),
                           static_cast<std::ptrdiff_t>(size));
                },
                parts);
          }};
}

}  // namespace

void collect_cpu_timings(const Request& request, Reporter& reporter) {
  const auto& order = request.bench.value();
  for (const auto* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"})
    setenv(name, std::to_string(order.threads).c_str(), 1);
  unsetenv("MKL_INTERFACE_LAYER");
  Timings timings{.threads = order.threads};
  std::optional<Contender> contender;
  const auto candidates =
      library_candidates(order, {"libmkl_rt.so.?", "libscipy_openblas*.so", "libopenblas*.so*"},
                         {"libmkl_rt.so.2", "libmkl_rt.so", "libopenblas.so.0", "libopenblasp.so.0"});
  for (const auto& name : order.uses_libraries ? candidates : Strings{}) {
    reporter.step("loading " + name, std::nullopt, Party::user);
    const auto library = SharedLibrary::open(name.c_str());
    if (library) contender = use_library(*library, timings);
    if (!contender) continue;
    timings.source = Files().real_path(library->path());
    break;
  }
  if (!contender) contender = use_built_in(order.threads, timings);
  time_products("cpu", timings, nullptr, {*contender}, order, reporter);
}

}  // namespace gpuready
