// Which installed packages a program uses, and what they lack. Source is read only where the metadata raises a doubt.
#pragma once

#include "python/imports.hpp"
#include "python/inventory.hpp"

namespace gpuready {

class Usage {
 public:
  // With no program, every package is used, by its plain import. The inventory has found its files.
  Usage(Files& files, const Interpreter& interpreter, const Inventory& inventory,
        const std::optional<Program>& program);

  // By a distribution's name. Nothing if it is not used.
  [[nodiscard]] std::optional<Use> of(const std::string& name) const;
  // By the name under which it is imported.
  [[nodiscard]] std::optional<Use> of_module(std::string_view top) const;
  // That module is installed, and not used.
  [[nodiscard]] bool is_left_out(std::string_view top) const {
    return !of_module(top) && !inventory_->holder_of(top).empty();
  }
  // Something that is used has been seen to need it.
  void add_module(std::string_view top, Use use) { mark_module(top, use, false); }
  [[nodiscard]] const std::optional<Program>& program() const { return *program_; }
  // The program's own import names it.
  [[nodiscard]] bool is_named(const std::string& name) const { return named_.contains(name); }
  // Another package brought it in.
  [[nodiscard]] bool is_required(const std::string& name) const { return required_.contains(name); }
  // Whether the source shows that a package which is only required is really imported.
  [[nodiscard]] bool is_imported(const Distribution& distribution) const;
  // By a package that the program names.
  [[nodiscard]] bool is_required_directly(const Distribution& distribution) const;
  // Those that it requires, and so on, without itself.
  [[nodiscard]] std::set<std::string> required_by(const Distribution& distribution) const;
  [[nodiscard]] std::vector<MissingModule> missing_modules() const;

 private:
  void mark(const Distribution& distribution, Use use);
  void mark_module(std::string_view top, Use use, bool is_named);
  void mark_unlisted_imports(std::string_view top);
  [[nodiscard]] bool is_standard(std::string_view top) const;
  [[nodiscard]] bool is_missing(std::string_view top) const;
  [[nodiscard]] std::vector<const Requirement*> plain_requirements(const Distribution& distribution) const;
  [[nodiscard]] bool lacks_part(const Requirement& requirement) const;
  [[nodiscard]] bool is_unmet(const Requirement& requirement) const;
  // Follows sure imports through that package and those that require it.
  void follow_to(const Distribution& goal, const std::function<bool(const ImportFollower::Import&)>& is_found) const;
  [[nodiscard]] std::optional<MissingModule> first_missing(const Distribution& distribution,
                                                           const std::vector<const Requirement*>& unmet) const;

  Files* files_;
  const Interpreter* interpreter_;
  const Inventory* inventory_;
  const std::optional<Program>* program_;
  std::map<std::string, Use> uses_;
  std::set<std::string> named_;
  std::set<std::string> required_;
  // By module: the package that is sure to import it, and the file in which it does.
  std::map<std::string, std::pair<const Distribution*, std::string>> unlisted_;
  std::optional<Use> others_;
};

// Its metadata is there, and none of its code.
bool is_purged(const Distribution& distribution);

}  // namespace gpuready
