/* Call sites and exceptions. Include <cuwarden/cuwarden.hpp> rather than this file. */
#ifndef CUWARDEN_ERROR_HPP
#define CUWARDEN_ERROR_HPP

#include "cuwarden.h"
#include <memory>
#include <stdexcept>
#include <string>

namespace cuw {

/* Returns the caller's file and line when it is used as a default argument. */
constexpr cuw_site here(const char *file = __builtin_FILE(), int line = __builtin_LINE()) noexcept {
    return {sizeof(cuw_site), file, line, CUW_PER_THREAD_, nullptr, {SIZE_MAX, SIZE_MAX}};
}

class error : public std::runtime_error {
  public:
    error(cuw_status status, const std::string &message, const cuw_site &at,
          const cuw_finding *finding = nullptr)
        : std::runtime_error(place(at) + cuw_status_string(status) + (message.empty() ? "" : ": ") +
                             message),
          status_(status), kept_(finding ? keep(*finding) : nullptr) {}

    cuw_status status() const noexcept { return status_; }
    /* Returns the finding, which lives as long as the exception, or null if none was reported. */
    const cuw_finding *finding() const noexcept { return kept_ ? &kept_->finding : nullptr; }

  private:
    struct kept {
        cuw_finding finding;
        std::string texts[5];
    };

    static std::string place(const cuw_site &at) {
        return at.file ? at.file + (":" + std::to_string(at.line) + ": ") : "";
    }
    static std::shared_ptr<const kept> keep(const cuw_finding &finding) {
        auto copy = std::make_shared<kept>();
        cuw_finding &own = copy->finding = finding;
        std::string *text = copy->texts;
        for (const char **field : {&own.kind, &own.file, &own.function, &own.message, &own.label})
            *field = text++->assign(*field).c_str();
        return copy;
    }

    cuw_status status_;
    /* It is shared, so that copying an exception cannot throw. */
    std::shared_ptr<const kept> kept_;
};

/* Throws if `status`, which a call of the C API has just returned, is a failure. */
inline void check(cuw_status status, const cuw_site &at = here()) {
    if (status == CUW_OK)
        return;
    const cuw_finding *finding = cuw_get_last_finding();
    throw error(status, finding ? finding->message : "", at, finding);
}

} // namespace cuw

#endif
