"""The scripts that a first visit loads."""

import gzip
import re
from importlib import resources

from shaderdelta.dashboard.components.charts import PLOTLY
from tests.api.service import Service


def test_a_first_visit_loads_only_what_it_needs_and_keeps_it(tracker):
    with Service(tracker, executes=False) as service:
        sources = re.findall(r'<script src="(.*?)"', service.client.get("/").text)
        assert not [source for source in sources if re.search("polyfill|dash_table|plotly", source)]
        with service.client.get(next(source for source in sources if "navigation.js" in source)) as asset:
            assert asset.cache_control.max_age > 3600
        plotly = service.client.get(PLOTLY, headers={"Accept-Encoding": "gzip"})
    assert plotly.cache_control.max_age > 3600
    assert gzip.decompress(plotly.data) == (resources.files("plotly") / "package_data/plotly.min.js").read_bytes()
