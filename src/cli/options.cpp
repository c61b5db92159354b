#include "cli/options.hpp"

#include <CLI/CLI.hpp>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/spelling.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "script/sbatch_options.hpp"
#include "shell/outline.hpp"

namespace gpuready {
namespace {

template <class Enum>
void add_choice(CLI::App& command, const std::string& name, Enum& choice, const Strings& allowed,
                const std::string& help) {
  command
      .add_option_function<std::string>(
          name, [&choice](const std::string& text) { choice = enum_named<Enum>(text).value(); }, help)
      ->check(CLI::IsMember(allowed).description(""))
      ->type_name(join(allowed, "|"));
}

void add_timeout(CLI::App& command, Options& options, const std::string& help) {
  const auto take = [&options](double seconds) {
    if (!(seconds > 0 && seconds <= 86400))
      throw CLI::ValidationError("--timeout", "give a number of seconds above 0, up to 86400");
    options.timeout = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
  };
  command.add_option_function<double>("--timeout", take, help)->type_name("SECONDS");
}

Version parse_driver(const std::string& text) {
  const auto version = parse_driver_release(text);
  if (!version) {
    throw CLI::ValidationError(
        "--driver",
        formatted("{} is no driver version. Give the \"Driver Version\" that nvidia-smi prints, such as 535 "
                  "or 535.104.05, not the CUDA version beside it.",
                  shell_word(text)));
  }
  return *version;
}

void add_gpu_options(CLI::App& command, Options& options, const std::string& gpu_help,
                     const std::string& partition_help) {
  command.add_option("--gpu", options.question.gpus, gpu_help)
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("GPU");
  command.add_option("-p,--partition", options.question.partitions, partition_help)
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("NAME");
  command
      .add_option_function<std::string>(
          "--driver", [&options](const std::string& text) { options.question.driver = parse_driver(text); },
          "The driver on the GPU nodes, such as 535 or 535.104.05.")
      ->type_name("VERSION");
}

Strings requirable() {
  auto kinds = mapped(vendors(), [](const Vendor& vendor) { return std::string(vendor.backend); });
  kinds.emplace_back("any");
  return kinds;
}

// Those that check and run share.
void add_check_options(CLI::App& command, Options& options) {
  command.add_option("--require", options.question.require, "Fail unless such a device is usable.")
      ->check(CLI::IsMember(requirable()).description(""))
      ->type_name(join(requirable(), "|"));
  command.add_flag("--deep", options.deep, "Also run each framework, in the environment's Python, on each device.");
  command.add_flag("--strict", options.strict, "Exit 1 on a warning, or if something was not checked.");
  command.add_option("--save", options.save, "Keep the report, for --node and compare.")->type_name("FILE");
  command.add_flag("--redact", options.redacts, "Leave out the names of the user, the host and the home folder.");
  add_timeout(command, options, "How long a driver or the file system (60), Slurm (5) or a framework (180) may take.");
}

void describe_run(CLI::App& run, Options& options) {
  run.add_option("COMMAND", options.operands, "What to become, after --.")->required()->type_name("");
  run.positionals_at_end();
  run.add_option("--gpu", options.question.gpus, "The command is meant to use no GPU.")
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"none"}).description(""))
      ->type_name("none");
  add_check_options(run, options);
  run.footer(
      "Examples:\n  gpuready run -- python train.py\n  srun gpuready run -- apptainer exec --nv image.sif python "
      "train.py\n\n"
      "The report goes to stderr. For a fault that it has seen happen, the command is\nnot started and the exit status "
      "is that of check; otherwise it is the command's.");
}

void describe_survey(CLI::App& survey, Options& options) {
  survey.add_flag("--all", options.survey.visits_all, "Every node and every GPU, rather than one node of each kind.");
  survey.add_option("-p,--partition", options.question.partitions, "Only this partition. May be repeated.")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("NAME");
  survey.add_option("--max-jobs", options.survey.most_jobs, "How many jobs may be in the queue at once (16).")
      ->check(CLI::Range(1, 10000).description(""))
      ->type_name("N");
  for (const std::string name : {"--account", "--qos", "--reservation"}) {
    survey
        .add_option_function<std::string>(
            name,
            [&options, name](const std::string& value) {
              options.survey.sbatch_options.push_back(formatted("{}={}", name, value));
            },
            "As in sbatch.")
        ->type_name("NAME");
  }
  survey.add_option("--save", options.save, "Also add the nodes to this profile, which an admin can publish.")
      ->type_name("FILE");
  survey.add_flag("--strict", options.strict, "Exit 1 on a warning, or if a node was not checked.");
  survey.add_option("--report-to", options.survey.report)->group("");
  add_timeout(survey, options, "How long to wait for the jobs, before they are cancelled (600).");
  survey.footer("Examples:\n  gpuready survey\n  gpuready survey --all --save /etc/gpuready/profile.json");
}

void describe_compare(CLI::App& compare, Options& options) {
  compare.add_option("FILE", options.operands, "Reports from check --save, or a folder of them.")
      ->required()
      ->type_name("");
  compare.add_flag("--strict", options.strict, "Exit 1 if they differ.");
  compare.footer("Examples:\n  gpuready compare monday.json today.json\n  gpuready compare reports/*.json");
}

void describe_check(CLI::App& check, Options& options) {
  check
      .add_option("TARGET", options.operands,
                  "An environment (folder, interpreter, conda or Jupyter kernel name), a program, a library, a "
                  "wheel, a container image or a job script. The default is the active environment.")
      ->type_name("");
  add_gpu_options(check, options,
                  "Judge against this GPU: a model (a100), a compute capability (8.6) or none. May be repeated.",
                  "Judge against this partition's GPUs. May be repeated.");
  check.add_option("--node", options.node_files, "Judge against the node in a saved report. May be repeated.")
      ->allow_extra_args(false)
      ->type_name("FILE");
  check.add_flag("--shared", options.is_shared, "Others are to use the environment: see that they can read all of it.");
  add_check_options(check, options);
  check.footer(
      "Examples:\n  gpuready\n  gpuready check ~/envs/train --gpu a100 --gpu l40s --driver 535\n  gpuready check "
      "job.sh\n\n"
      "Exit status: 0 nothing failed, 1 your software will fail, 2 wrong call or\nunreadable input, 3 the node is at "
      "fault.");
}

void describe_job(CLI::App& job, Options& options) {
  auto& wish = options.job;
  job.add_option("COMMAND", options.operands, "What the job is to run, after --.")->type_name("");
  add_gpu_options(job, options, "The GPU type or model. By default, one that runs the environment.",
                  "The partition. By default, one that has such GPUs.");
  const auto directive = [&](const std::string& names, const std::string& option, const std::string& help) {
    auto* added = job.add_option_function<std::string>(
        names, [&wish, option](const std::string& value) { wish.directives.set(option, value); }, help);
    return help.empty() ? added->group("") : added;
  };
  directive("-G,--gpus", "gpus", "GPUs in all, as in sbatch (1 on each node). 0 makes a CPU job.")->type_name("N");
  directive("-N,--nodes", "nodes", "Nodes (1).")->type_name("N");
  directive("-t,--time", "time", "The time limit, as 2:00:00 or 2h (1 hour).")->type_name("TIME");
  directive("-J,--job-name,--name", "job-name", "The job's name.")->type_name("NAME");
  directive("-A,--account", "account", "The account to charge.")->type_name("NAME");
  for (const auto name :
       words("gres gpus-per-node cpus-per-task ntasks ntasks-per-node mem mem-per-cpu mem-per-gpu qos constraint "
             "output error array "
             "mail-type mail-user reservation nodelist exclude dependency chdir begin comment signal tmp")) {
    const char letter = options_starting(name).at(0).letter;
    directive(formatted("{}--{}", letter == 0 ? "" : formatted("-{},", letter), name), std::string(name), "");
  }
  for (const std::string name : {"exclusive", "requeue", "no-requeue"})
    job.add_flag_callback("--" + name, [&wish, name] { wish.directives.set(name, ""); })->group("");
  job.add_option("--env", wish.environment, "The environment to activate (the active one).")->type_name("ENV");
  job.add_option("--module", wish.modules, "A module to load. May be repeated.")
      ->allow_extra_args(false)
      ->type_name("NAME");
  job.add_option("--image", wish.image, "Run the command in this Apptainer image.")->type_name("FILE");
  job.add_flag_callback(
      "--no-log-usage", [&wish] { wish.logs_usage = false; }, "Do not log the GPUs' load and memory.");

  job.add_option("--template", wish.pattern,
                 "single, torch, torchrun, mpi, intel-tiles, intel-cards, gaudi, amd, apptainer or cpu; or a file with "
                 "<NAME> slots.")
      ->type_name("NAME|FILE");
  job.add_option("--set", wish.settings, "Fill a slot of that file. May be repeated.")
      ->allow_extra_args(false)
      ->type_name("NAME=VALUE");
  job.add_option("--write", wish.destination, "Write the script there, rather than print it.")->type_name("FILE");
  job.add_flag("--force", wish.overwrites, "Let --write replace a file.");
  add_timeout(job, options, "How long the file system (60) or Slurm (5) may take.");
  job.footer(
      "sbatch's other usual options, such as --gres, --mem, -c and -o, are taken too.\n\nExample:\n  gpuready job "
      "--gpus 2 --time 4h --write train.sh -- python train.py");
}

void describe_inspect(CLI::App& inspect, Options& options) {
  inspect
      .add_option("PATH", options.operands,
                  "A program, library, object or archive. A folder means everything under it.")
      ->required()
      ->type_name("");
  add_timeout(inspect, options, "How long the file system may take (600).");
  inspect.footer("Example:\n  gpuready inspect ./my_program");
}

void describe_map(CLI::App& map, Options& options) {
  auto* cards = map.add_option("--cards", options.cards, "Model a node with this many Intel Max cards.")
                    ->check(CLI::Range(1, 64).description(""))
                    ->type_name("N");
  map.add_option("--tiles", options.tiles, "The tiles of each of those cards (2).")
      ->check(CLI::Range(1, 4).description(""))
      ->needs(cards)
      ->type_name("N");
  map.add_option("--ranks", options.question.ranks, "Show which device each of a node's ranks gets.")
      ->check(CLI::Range(1, 4096).description(""))
      ->type_name("N");
  map.add_flag("--strict", options.strict, "Exit 1 on a warning.");
  add_timeout(map, options, "How long a driver may take (60).");
  map.footer("Examples:\n  srun gpuready map\n  ZE_AFFINITY_MASK=0,2 gpuready map --cards 4 --tiles 2 --ranks 8");
}

void describe_device(CLI::App& device, Options& options) {
  device.add_option("TARGET", options.operands, "An environment. The default is the active one.")
      ->expected(0, 1)
      ->type_name("");
  const auto require = [&options](const std::string& word) {
    const auto kind = contains(requirable(), word) ? std::optional(word) : std::nullopt;
    // The kind may be left out, and then this is the TARGET.
    if (!kind && !word.contains('/') && !Files().exists(word))
      throw CLI::ValidationError("--require", formatted("{} is none of {}", shell_word(word), listed(requirable())));
    if (!kind) options.operands.push_back(word);
    options.question.require = kind.value_or("any");
  };
  device
      .add_option_function<std::string>("--require", require,
                                        "Fail rather than print cpu. A kind, as in check, allows only that one.")
      ->expected(0, 1)
      ->default_str("any")
      ->type_name("[KIND]");
  add_timeout(device, options, "How long a driver or the file system may take (60).");
  device.footer("Example:\n  python train.py --device \"$(gpuready device --require)\"");
}

void describe_bench(CLI::App& bench, Options& options) {
  bench.add_option("ENV", options.operands, "The environment whose BLAS and cuBLAS to use (the active one).")
      ->expected(0, 1)
      ->type_name("");
  bench.add_option("--sizes", options.bench.sizes, "The sides of the matrices (512,1024,2048,4096).")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::Range(1, 1000000).description(""))
      ->type_name("N,N");
  bench.add_option("--repeats", options.bench.repeats, "Timed runs of each, for at most 20 seconds (5).")
      ->check(CLI::Range(1, 100000).description(""))
      ->type_name("N");
  bench.add_option("--threads", options.bench.threads, "CPU threads (a job's cores, and 4 on a login node).")
      ->check(CLI::Range(1, 4096).description(""))
      ->type_name("N");
  bench.add_flag_callback(
      "--built-in", [&options] { options.bench.uses_libraries = false; }, "Use gpuready's own code on both sides.");
  add_timeout(bench, options, "How long each side may take (3600).");
  bench.footer("Example:\n  srun --gres=gpu:1 -c 4 gpuready bench --sizes 512,2048,8192 --repeats 10");
}

void describe_explain(CLI::App& explain, Options& options) {
  explain
      .add_option("CODE|FILE", options.operands,
                  "A finding's code; or a job's log, a GPU usage log or a saved report, with - for stdin. With none, "
                  "every code is listed.")
      ->expected(0, 1)
      ->type_name("");
  explain.footer(
      "Examples:\n  gpuready explain slurm-123.out\n  gpuready explain gpu-usage-123.csv\n  gpuready explain "
      "arch-not-built");
}

struct Command {
  const char* name;
  const char* purpose;
  void (*describe)(CLI::App&, Options&);
  ExitCode (*run)(const Options&);
};

constexpr std::array commands{
    Command{"check", "Will this run on those GPUs? (the default)", describe_check, run_check},
    Command{"run", "Check this job or step, then become COMMAND", describe_run, run_run},
    Command{"job", "Write a Slurm script that will work", describe_job, run_job},
    Command{"survey", "Measure the cluster's nodes through Slurm", describe_survey, run_survey},
    Command{"compare", "Show what differs between saved reports", describe_compare, run_compare},
    Command{"inspect", "List the GPU code and libraries of files", describe_inspect, run_inspect},
    Command{"map", "Show devices, tiles and near cores", describe_map, run_map},
    Command{"device", "Print the best of hpu, cuda, xpu and cpu", describe_device, run_device},
    Command{"bench", "Time a matmul on the CPU and on the GPU", describe_bench, run_bench},
    Command{"explain", "Explain a job's log, or a finding's code", describe_explain, run_explain},
};

std::string wrapped(const std::string& text, std::size_t columns) {
  Strings lines{""};
  for (const auto word : words(text)) {
    if (lines.back().size() + word.size() >= columns) lines.emplace_back();
    lines.back().append(lines.back().empty() ? "" : " ").append(word);
  }
  return join(lines, "\n");
}

void add_command(CLI::App& app, const Command& command, Options& options) {
  auto& subcommand = *app.add_subcommand(command.name, command.purpose);
  command.describe(subcommand, options);
  const bool has_pages = command.run == run_check || command.run == run_compare;
  add_choice(subcommand, "--format", options.format,
             has_pages ? Strings{"text", "json", "markdown", "html"} : Strings{"text", "json"},
             "The form of the report (text).");
  subcommand.add_flag_callback(
      "--no-cache", [&options] { options.use_cache = false; }, "Neither read nor write ~/.cache/gpuready.");
  subcommand.add_option("--config", options.configurations, "More configuration, read after the site's and your own.")
      ->allow_extra_args(false)
      ->type_name("FILE");
  subcommand.add_flag("-v,--verbose", options.verbose, "Show more of what was seen.");
  // Old releases of CLI11 do not wrap these.
  for (auto* option : subcommand.get_options())
    option->description(wrapped(option->get_description(), page_columns - 30));
  subcommand.callback([&options, &command] { options.run = command.run; });
}

// Puts the command first, wherever it stood among the options that every command takes. With none, it is `check`.
void put_command_first(Strings& arguments) {
  const auto is_common = [](const std::string& word) {
    return word == "-v" || word == "--verbose" || word == "--no-cache" || word.starts_with("--format") ||
           enum_named<Format>(word);
  };
  auto first = arguments.begin();
  while (first != arguments.end() && (is_common(*first) || first->starts_with("--config")))
    first += *first == "--config" && first + 1 != arguments.end() ? 2 : 1;
  if (first != arguments.end() && contains(commands, *first, &Command::name)) {
    std::rotate(arguments.begin(), first, first + 1);
  } else if (arguments.size() == 2 && arguments[0] == "help" && contains(commands, arguments[1], &Command::name)) {
    arguments = {arguments[1], "--help"};
  } else if (arguments.size() == 1 && is_among(arguments[0], "help version") && !Files().exists(arguments[0])) {
    arguments = {"--" + arguments[0]};
  } else if (arguments.empty() || !contains(std::array{"-h", "--help", "--version"}, arguments.front())) {
    arguments.insert(arguments.begin(), "check");
  }
}

}  // namespace

std::optional<std::string> nearest_command(std::string_view word) {
  return nearest(word, mapped(commands, [](const Command& command) { return std::string(command.name); }));
}

std::expected<Options, ExitCode> parse_options(Strings arguments) {
  put_command_first(arguments);
  Options options;
  CLI::App app("Tells whether GPU software will run on a node, and if not, what to type.", "gpuready");
  app.set_version_flag("--version", "gpuready " GPUREADY_VERSION);
  app.require_subcommand(1);
  app.footer(
      "Examples:\n  gpuready # this machine and the active environment\n"
      "  gpuready --gpu a100 --driver 550 # the same environment on another node\n"
      "  gpuready check --help # every option");
  for (const auto& command : commands) {
    // Describing a command costs more than some commands take to run.
    if (arguments.front() == command.name || arguments.front().starts_with('-')) add_command(app, command, options);
  }
  const auto name = arguments.front();
  const bool has_divider = contains(arguments, "--");
  // CLI11 would take a command's "[a,b]" for two arguments. No real argument holds a NUL.
  for (auto word = name == "run" && !has_divider ? arguments.begin() : std::ranges::find(arguments, "--");
       word != arguments.end(); ++word) {
    if (word->starts_with('[')) word->push_back('\0');
  }
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::unexpected(ExitCode::fine);
  } catch (const CLI::ParseError& error) {
    const bool lacks_divider =
        name == "job" && !has_divider && error.get_exit_code() == static_cast<int>(CLI::ExitCodes::ExtrasError);
    complain(formatted("{} ({}see gpuready {} --help)", error.what(),
                       lacks_divider ? "put -- before the job's command; " : "", name));
    return std::unexpected(ExitCode::bad_call);
  }
  for (auto& operand : options.operands) std::erase(operand, '\0');
  // Only a shell takes NAME=VALUE before a command.
  if (auto& command = options.operands; is_among(name, "job run") && !command.empty() && is_assignment(command[0]))
    command.insert(command.begin(), "env");
  if (options.question.gpus.size() > 1 && contains(options.question.gpus, "none"))
    return std::unexpected(refuse("--gpu none means a CPU job, and goes with no other GPU"));
  return options;
}

}  // namespace gpuready
