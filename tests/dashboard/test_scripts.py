"""The edits that make a first visit quick still fit the installed Dash and Plotly. The browser tests run the result."""

import gzip
import re

from shaderdelta.dashboard.scripts import PLOTLY, parsed_early, without_other_traces
from tests.api.service import Service


def test_a_first_visit_loads_only_what_it_needs_and_keeps_it(tracker):
    with Service(tracker) as service:
        sources = re.findall(r'<script src="(.*?)"', service.client.get("/").text)
        assert not [source for source in sources if re.search("polyfill|dash_table|plotly", source)]
        with service.client.get(next(source for source in sources if "navigation.js" in source)) as asset:
            assert asset.cache_control.max_age > 3600
        packed = service.client.get(PLOTLY, headers={"Accept-Encoding": "gzip"})
        script = service.client.get(PLOTLY).data
    assert packed.cache_control.max_age > 3600 and gzip.decompress(packed.data) == script
    assert b'load().name=="bar"' in script and b"this, (function() {" in script


def test_another_plotly_is_left_as_it_is():
    script = "factory(root: this, () => {\nPlotly.register([a(),b()]);})"
    assert parsed_early(without_other_traces(script)) == script
