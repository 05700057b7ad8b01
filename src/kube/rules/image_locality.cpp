#include <algorithm>
#include <cmath>

#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

// Prefers nodes that have the pod's images. An image that few nodes have counts for less, so that
// its pods do not all land on those few.
class ImageLocality final : public Rule {
 public:
  explicit ImageLocality(const Features& features)
      : scores_volumes_(features.scores_image_volumes),
        volumes_raise_ceiling_(features.image_volumes_raise_ceiling) {}

  Traits traits(const Pod&) const override { return {}; }

  bool score(const Pod& pod, View& view, const HostSet&, Tally& tally) const override {
    if (!view.nodes().any_images()) return true;
    const auto nodes = static_cast<double>(view.cluster().node_count());
    const auto add = [&](const Symbol& image) {
      if (const NodeIndex::ImageHolders* holders = view.nodes().holders_of(image)) {
        const double share = static_cast<double>(holders->list.size()) / nodes;
        tally.add(holders->hosts, std::trunc(static_cast<double>(holders->bytes) * share));
      }
    };
    for (const Container& container : pod.spec->containers) add(container.image);
    if (scores_volumes_) std::ranges::for_each(*pod.spec->image_volumes, add);
    return true;
  }

  Score normalise(const Pod& pod, double bytes, PointRange) const override {
    constexpr std::int64_t kLeast = 23 << 20;
    constexpr std::int64_t kMostEach = 1000 << 20;
    if (bytes <= kLeast) return 0;
    const std::int64_t volumes = volumes_raise_ceiling_ ? std::ssize(*pod.spec->image_volumes) : 0;
    const std::int64_t most = kMostEach * (std::ssize(pod.spec->containers) + volumes);
    const auto counted = static_cast<std::int64_t>(std::min(bytes, static_cast<double>(most)));
    return static_cast<Score>(kMaxScore * (counted - kLeast) / (most - kLeast));
  }

 private:
  bool scores_volumes_;
  bool volumes_raise_ceiling_;
};

}  // namespace

extern const RuleInfo kImageLocality("ImageLocality", "IMAGES", kScore, 1, Depends::kOnObjects,
                                     make_rule<ImageLocality>);

}  // namespace berth::kube
