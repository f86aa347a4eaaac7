from msgspec.structs import replace
from prometheus_client import REGISTRY

from deadpan import Detector
from deadpan.worker.service import metrics


def test_hostility_is_counted_where_the_bundle_gives_it(scorer):
    def counts():
        return [
            REGISTRY.get_sample_value("deadpan_hostility_bucket", {"source": "live", "le": le})
            for le in ("0.5", "+Inf")
        ]

    [verdict] = Detector(scorer).score(["Fine."])
    mild, total = counts()
    for hostility in (None, 0.1, 0.9):
        metrics.count_verdict(replace(verdict, source="live", hostility=hostility), 0, resent=False)
    assert counts() == [mild + 1, total + 2]
