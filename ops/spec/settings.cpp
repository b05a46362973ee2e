#include "ops/spec/settings.h"

#include "ops/shape/rearrange.h"

namespace pl {

NodeId add_settings_frame(const NodeRequest& request, std::initializer_list<Setting> settings) {
  std::vector<double> values;
  for (const Setting& setting : settings) values.push_back(setting.value);
  Index elements = std::ssize(values);
  std::vector<NodeId> operands{request.add_constant(Tensor({elements}, values))};
  Tensor sources = positions({elements});
  for (Index i = 0; const Setting& setting : settings) {
    if (const auto live = request.live.find(setting.attribute); live != request.live.end()) {
      sources.set(i, static_cast<double>(elements + setting.position));
      operands.push_back(live->second);
      elements += request.graph[live->second].type.size();
    }
    ++i;
  }
  return operands.size() == 1 ? operands.front() : request.add(make_remap(sources), operands);
}

}  // namespace pl
