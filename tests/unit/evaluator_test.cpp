// Real bash is the oracle: whatever the evaluator claims to know of a random script must be what bash does.
#include "shell/evaluator.hpp"

#include <random>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/process.hpp"
#include "test.hpp"

namespace gpuready {
namespace {

// Each <NAME> is replaced by one of its forms. The first form of each leads to no other block.
const std::map<std::string, Strings>& grammar() {
  static const std::map<std::string, Strings> rules{
      {"V", {"A", "B", "C", "D"}},
      {"T", {"x", "y", "1", "2", "a/b.c", "p:q", "''", "'u v'", "\"w  z\""}},
      {"W",
       {"<T>",
        "<T>",
        "$<V>",
        "\"$<V>\"",
        "${<V>:-<T>}",
        "\"${<V>-<T>}\"",
        "${<V>:+<T>}",
        "\"$<V>:<T2>\"",
        "${<V>%.*}",
        "${<V>##*/}",
        "${<V>/x/y}",
        "${#<V>}",
        "\"${L[@]}\"",
        "${L[1]}",
        "${#L[@]}",
        "\"$1\"",
        "\"$@\"",
        "$#",
        "$(echo <T>)",
        "\"$(secret)\"",
        "<T>$<V>",
        "${<V>:=<T2>}",
        "$(<V>=<T>; echo \"$<V>\")",
        "${<V>:1:2}"}},
      {"T2", {"x", "k", "3"}},
      {"Q",
       {"true", "false", "coin", "! coin", "[ -z \"$<V>\" ]", "[ -n \"${<V>:-}\" ]", "[ \"$<V>\" = <T> ]",
        "[[ $<V> == *x* ]]", "[[ $<V> != <T> && -n $<V> ]]", "[ -d /usr ]", "[ -f /nonexistent ]", "[ $# -gt 1 ]",
        "[[ -z $<V> || $<V> = p:* ]]", "[ ! -e /usr -o \"$<V>\" != x ]"}},
      {"S",
       {"<V>=<W>", "<V>=<W>", "export <V>=<W>", "export <V>", "unset <V>", "<V>+=<W>", "L=(<W> <W>)", "L+=(<W>)",
        "show <W> <W>", "show <W>", "<V>=<T> show", "shift", "set -- <W> <T>", "eval '<V>=<T2>'", "export -n <V>"}},
      {"E", {"<S>", "<S>", "break", "continue"}},
      {"F", {"<S>", "local <V>=<W>", "local <V>", "if <Q>; then return; fi", "<B>"}},
      {"B",
       {"<S>", "<S>", "<S>\n<B>", "if <Q>; then <B>; fi", "if <Q>; then <B>; elif <Q>; then <S>; else <B>; fi",
        "<Q> || <S>", "[ -n \"$<V>\" ] && <S>", "( <B> )", "{ <B>; }",
        "{ <S>; } | :", "for <V> in <W> <W>; do <B>; if <Q>; then <E>; fi; <S>; done",
        "case \"$<V>\" in x|1) <B>;; *:*) <S>;& '') <S>;; *) <B>;; esac", "while coin; do <S>; done"}},
      {"C", {"<B>", "<B>", "f <W>", "f", "<V>=<T> f <T> <T>"}},
      {"SCRIPT",
       {"L=(m n)\nf() { <F>\n<F>\n<F>\n}\n<C>\n<C>\n<C>\n<C>\n<C>\n<C>\nshow \"$A\" \"$B\" \"$C\" \"$D\"\n"}}};
  return rules;
}

std::string generate(std::mt19937& random, const std::string& symbol, int depth) {
  const auto& forms = grammar().at(symbol);
  std::string_view rest = forms[depth > 4 && symbol == "B" ? 0 : random() % forms.size()];
  std::string text;
  for (; rest.contains('<'); rest = after(rest, ">"))
    text.append(before(rest, "<")).append(generate(random, std::string(before(after(rest, "<"), ">")), depth + 1));
  return text.append(rest);
}

// `show` prints its arguments, and which of the variables a program would get. The other two are unknown programs.
constexpr const char* prelude = R"(exec 3>&1; RANDOM=$1; set -- one two
show() { local IFS='|' line="" name; for name in A B C D; do
  if [[ -v $name && ${!name@a} == *x* ]]; then line+="${!name}"; fi; line+=","; done; echo "$line$*" >&3; }
coin() { (( RANDOM % 2 )); }
secret() { echo "s$RANDOM"; }
)";

class RecordingHost : public ShellHost {
 public:
  using ShellHost::ShellHost;

  CommandOutcome run(Evaluator& shell, const Strings& words) override {
    if (words[0] != "show") return words[0] == "coin" ? CommandOutcome{Exit::unknown} : ShellHost::run(shell, words);
    auto exported = shell.state().exported();
    const auto line = formatted("{},{},{},{},{}", exported["A"], exported["B"], exported["C"], exported["D"],
                                join({words.begin() + 1, words.end()}, "|"));
    if (shell.is_sure()) sure_lines.push_back(line);
    may_show_more = may_show_more || !shell.is_sure();
    return {Exit::success, ""};
  }
  [[nodiscard]] Absent absence_of(const std::string& /*name*/) const override { return Absent::unset; }

  Strings sure_lines;
  bool may_show_more = false;
};

// An unknown word may be no word at all, and then its separator goes too.
bool agrees(const std::string& claim, std::string_view line) {
  std::string pattern;
  for (const char letter : claim) {
    const bool is_mark = !is_known({&letter, 1});
    if (is_mark && pattern.ends_with('|')) pattern.pop_back();
    if (!pattern.ends_with('*') || (letter != '|' && !is_mark)) pattern += is_mark ? '*' : letter;
  }
  return matches(pattern, std::string(line));
}

TEST_CASE("what the evaluator claims is what bash does") {
  std::size_t claims = 0;
  std::size_t whole_claims = 0;
  const auto scripts =
      parse_number<unsigned>(std::getenv("RANDOM_SCRIPTS") != nullptr ? std::getenv("RANDOM_SCRIPTS") : "400").value();
  for (unsigned seed = 0; seed < scripts; ++seed) {
    std::mt19937 random(seed);
    const auto script = generate(random, "SCRIPT", 0);
    Files files;
    RecordingHost host(files);
    auto state = state_with({{"A", "x"}, {"PWD", "/"}});
    state.arguments = {.items = {"one", "two"}};
    Evaluator(host, state).run_script(script);
    const auto real =
        run_program({.command = {"/bin/bash", "--norc", "-c", prelude + script, "bash", std::to_string(seed)},
                     .variables = {{"A", "x"}, {"B", {}}, {"C", {}}, {"D", {}}, {"L", {}}},
                     .deadline = std::chrono::seconds(5)});
    const auto lines = words(real.value().output, "\n");
    INFO("seed " << seed << "\n" << script << "bash:\n" << real->output << "claimed:\n" << join(host.sure_lines, "\n"));
    CHECK((host.may_show_more || lines.size() == host.sure_lines.size()));
    auto line = lines.begin();
    for (const auto& claim : host.sure_lines) {
      line = std::find_if(line, lines.end(), [&](auto one) { return agrees(claim, one); });
      CHECK(line != lines.end());
      if (line == lines.end()) break;
      ++line;
      ++claims;
      whole_claims += is_known(claim) ? 1 : 0;
    }
  }
  // It would also agree by knowing nothing.
  CHECK(claims > scripts);
  CHECK(whole_claims * 2 > claims);
}

}  // namespace
}  // namespace gpuready
