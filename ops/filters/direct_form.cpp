#include "ops/filters/direct_form.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/error.h"
#include "engine/limits.h"
#include "ops/spec/recurrence.h"

namespace pl {
namespace {

/// Transposed direct form II. Factoring the polynomials into sections would move repeated roots, such as a
/// Butterworth filter's zeros, so they run as they were given.
struct DirectForm {
  /// Of one length, at least 2, with a[0] = 1.
  std::vector<double> b, a;
  bool starts_steady = false;

  std::string_view name() const { return "direct_form_iir"; }
  Index order() const { return std::ssize(a) - 1; }
  Index state_bytes() const { return order() * Index{sizeof(double)}; }

  double operator()(std::byte* state, Frames t, double x) const noexcept {
    auto* z = reinterpret_cast<double*>(state);
    x = finite_or_zero(x);
    if (t == 0 && starts_steady) fill_steady_state(z, x);
    const double y = b[0] * x + z[0];
    for (Index k = 1; k < order(); ++k) z[k - 1] = z[k] + b[k] * x - a[k] * y;
    z[order() - 1] = b.back() * x - a.back() * y;
    // State that has overflowed would stay so for good.
    if (!std::isfinite(y)) std::fill_n(z, order(), 0.0);
    flush_faint_state(z, order());
    return y;
  }

  /// As SciPy's lfilter_zi.
  void fill_steady_state(double* z, double x) const {
    const double y = x * std::accumulate(b.begin(), b.end(), 0.0) / std::accumulate(a.begin(), a.end(), 0.0);
    double later = 0;
    for (Index k = order(); k > 0; --k) {
      later += b[k] * x - a[k] * y;
      z[k - 1] = later;
    }
  }
};

/// The Schur-Cohn test: every reflection coefficient is below 1. Poles on the unit circle pass.
bool has_stable_poles(const std::vector<double>& denominator) {
  std::vector<long double> a(denominator.begin(), denominator.end());
  // A repeated pole at 1 is beyond the test's precision, so integrators are divided out first.
  while (a.size() > 1 && std::accumulate(a.begin(), a.end(), 0.0L) == 0) {
    spend_work(static_cast<double>(a.size()));
    std::partial_sum(a.begin(), a.end(), a.begin());
    a.pop_back();
  }
  constexpr long double kLargestRadius = 1 + 1e-7L;
  for (std::size_t k = 0; k < a.size(); ++k) a[k] /= std::pow(kLargestRadius, static_cast<long double>(k));
  for (; a.size() > 1; a.pop_back()) {
    const long double reflection = a.back() / a.front();
    if (reflection == 0) continue;
    if (!(std::abs(reflection) < 1)) return false;
    spend_work(static_cast<double>(a.size()) * cost::kDivision);
    const std::vector<long double> reversed(a.rbegin(), a.rend());
    for (std::size_t k = 0; k < a.size(); ++k) a[k] -= reflection * reversed[k];
  }
  return true;
}

}  // namespace

OpPtr make_direct_form(std::vector<double> b, std::vector<double> a, bool starts_steady) {
  const double a0 = a.front();
  if (a0 == 0) throw Error("the first of 'a' is zero", "make it 1");
  if (!has_stable_poles(a)) {
    throw Error("the filter is unstable: 'a' has a root outside the unit circle",
                "give 'a' with SciPy's signs and all its digits, or for a high order give 'sos'");
  }
  if (starts_steady && std::accumulate(a.begin(), a.end(), 0.0) == 0)
    throw Error("the filter integrates, so it has no steady state", "remove 'initial'");
  const std::size_t size = std::max({a.size(), b.size(), std::size_t{2}});
  for (std::vector<double>* polynomial : {&b, &a}) {
    polynomial->resize(size);
    for (double& coefficient : *polynomial) coefficient /= a0;
  }
  return make_recurrence(DirectForm{std::move(b), std::move(a), starts_steady},
                         2 * static_cast<double>(size) - 1);
}

}  // namespace pl
