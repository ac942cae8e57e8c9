"""The report in Chromium. tests/cli/report.bats exports the input that each class describes."""

import base64
import json
import os
import re
import subprocess
from pathlib import Path

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from report_page import ReportTest

FAILED_QP = "QP 360 (0x168)"
ITS_PEER = "QP 77 (0x4d)"
FILTERS = [
    "qpn=0x168", "qpn>77 and qpn<=360", "qpn!=360", "not qpn=360", "level>=warn", "event=qp.*",
    "event!=qp.state", "to=ERR or (event=async and not type=PORT_ERR)", "peer=192.0.2.0/31",
    "peer!=192.0.2.2", "local=192.0.*", "host=gpu[2-9]*", "comm='trainer'", "comm=train", "t>=30",
    "uptime<501.15", "ts>2030-03-04T10:00:34Z", "counters.rp_cnp_handled>200", "vendor_err=0x81",
    "wc_status=RETRY_EXC_ERR", "qp_id=0xa000168", "pci=0000:a1:00.0 and port=1", "via=counter",
]
NO_FILTERS = ["qnp=1", "qpn=many", "level=loud", "event=qp.nothing", "(qpn=1", "qpn=1 && pid=2"]


class TwoHosts(ReportTest):
    """cluster.py as it is, with postmortem's answer in postmortem.json."""

    def test_diagnosis_comes_first_and_is_postmortems(self) -> None:
        incident, = json.loads(Path("postmortem.json").read_text())["incidents"]
        self.assertEqual(self.texts(".incident h3"), ["link_down"])
        self.assertEqual(self.text(".incident .message"), incident["message"])
        self.assertEqual(self.texts(".incident code"),
                         [step["shell"] for step in incident["next_steps"] if "shell" in step])
        self.assertLess(self.find("#diagnosis").location["y"], self.find("#timeline").location["y"])
        self.assertEqual(self.texts(".notice"), [])

    def test_lanes_are_grouped_and_coloured_by_state(self) -> None:
        self.assertEqual(self.texts(".label.group > span:first-child"), [
            "gpu1.corp.example", "mlx5_0 0000:a1:00.0", "trainer[4700]",
            "gpu2.corp.example", "mlx5_0 0000:a1:00.0", "trainer[4700]"])
        self.assert_painted(FAILED_QP, 20, "state-sending")
        self.assert_painted(FAILED_QP, 45, "state-failed")
        self.assert_painted("QP 361", 45, "state-sending")
        self.assert_painted("port and device", 39, "state-failed")
        self.assertIn("congestion peak 400/s rp_cnp_handled", self.texts(".label"))

    def test_click_shows_fields_and_both_ends(self) -> None:
        self.click(FAILED_QP, 34)
        self.assertEqual(self.text("#details h3"), "cq.error RETRY_EXC_ERR")
        self.assertIn("2030-03-04 10:00:34.000000 UTC", self.text("#details"))
        wanted = {"vendor_err": "129(0x81)", "peer": "192.0.2.2", "uptime": "534.000000"}
        self.assertEqual({name: self.fields()[name] for name in wanted}, wanted)
        self.assertEqual(self.texts(".events th strong"), [FAILED_QP, ITS_PEER])
        self.assertIn("cq.error RETRY_EXC_ERR", self.texts(".events td:nth-child(2)"))
        self.assertNotIn("cq.error RETRY_EXC_ERR", self.texts(".events td:nth-child(3)"))
        self.click("congestion", 12.5)
        self.assertEqual(self.fields()["counters.rp_cnp_handled"], "300")

    def test_zoom(self) -> None:
        self.assertEqual(self.text("#window strong"), "63 s shown")
        self.find("#zoom-in").click()
        self.assertEqual(self.text("#window strong"), "39.4 s shown")
        self.press("0")
        x, y = self.point(FAILED_QP, 34)
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {
            "type": "mouseWheel", "x": x, "y": y, "deltaX": 0, "deltaY": -300, "modifiers": 2})
        self.assertEqual(self.text("#window strong"), "23.2 s shown")
        self.drag((x, y), (x, y))
        self.assertEqual(self.text("#details h3"), "cq.error RETRY_EXC_ERR")
        self.press("0")
        ruler = self.driver.execute_script(
            "return Math.round(document.getElementById('ruler').getBoundingClientRect().y) + 10")
        self.drag((self.point(FAILED_QP, 40)[0], ruler), (self.point(FAILED_QP, 48)[0], ruler))
        self.assertAlmostEqual(float(self.text("#window strong").split()[0]), 8, delta=0.2)
        self.assert_painted(FAILED_QP, 20, "state-failed")

    def test_click_on_an_incident_jumps_to_it(self) -> None:
        self.press(Keys.ESCAPE)
        self.assertEqual(self.texts("#details h3"), [])
        self.find(".incident h3 button").click()
        self.assertEqual(self.text("#details h3"), "async PORT_ERR")
        self.assertRegex(self.text("#window"), "from 2030-03-04 10:00:2[5-9]")
        self.assertEqual(self.driver.switch_to.active_element.get_attribute("id"), "lanes")

    def test_search_and_filter(self) -> None:
        self.search("retry_exc", "1 event")
        self.assertEqual(self.lane_names(), [FAILED_QP])
        self.search("qpn=0x4e event=qp.st*", "3 events")
        self.assertEqual(self.lane_names(), ["QP 78 (0x4e)"])
        self.search("qpn=7", "0 events")
        self.assertTrue(self.find("#no-rows").is_displayed())
        self.search("-host=gpu1*", "15 events")
        Select(self.find("#level")).select_by_visible_text("Errors only")
        self.assertEqual(self.lane_names(), ["port and device"])

    def test_search_finds_names_as_the_page_prints_them(self) -> None:
        for name, found in ("trainer[4700]", "23 events"), ('"QP 361 (0x169)"', "10 events"):
            self.search(name, found)
        self.search("vendor_err=129(0x81)", "1 event")

    def test_search_takes_the_events_that_a_filter_takes(self) -> None:
        for query in FILTERS:
            events = subprocess.run(["rdmatrace", "dump", "--json", "-f", query, "events"],
                                    capture_output=True, check=True).stdout.count(b"\n")
            self.assertEqual(self.paste(query), f"{events} event{'s' * (events != 1)}", query)
        for query in NO_FILTERS:
            self.assertEqual(subprocess.run(["rdmatrace", "dump", "-f", query, "events"],
                                            capture_output=True).returncode, 2, query)
            self.paste(query)
            self.assertEqual(len(self.texts("#found.refused")), 1, query)

    def test_the_first_cause_names_its_host(self) -> None:
        self.assertEqual(self.text(".origin"),
                         "First seen gpu2.corp.example, 0000:a1:00.0, 2030-03-04 10:00:30 UTC")

    def test_it_fits_a_phone(self) -> None:
        self.assert_fits_a_phone()

    def test_paper_has_everything_and_is_light(self) -> None:
        light, lanes = self.find("body").value_of_css_property("color"), self.lane_names()
        preference = {"name": "prefers-color-scheme", "value": "dark"}
        self.emulate("setEmulatedMedia", {"features": [preference]}, "setEmulatedMedia")
        dark = self.find("body").value_of_css_property("color")
        self.driver.execute_script("""addEventListener('beforeprint', () => { window.printed = [
            getComputedStyle(document.body).color,
            document.querySelectorAll('#diagnosis details:not([open])').length,
            [...document.querySelectorAll('.sheet .label:not(.group) > span:first-child')]
              .map((e) => e.textContent)]; })""")
        pdf = base64.b64decode(self.driver.execute_cdp_cmd("Page.printToPDF", {})["data"])
        colour, folded, printed_lanes = self.driver.execute_script("return window.printed")
        self.assertNotEqual(dark, light)
        self.assertEqual(re.findall(r"\d+", colour), re.findall(r"\d+", light)[:3])
        self.assertEqual((folded, printed_lanes), (0, lanes))
        self.assertIn(b"/Subtype /Image", pdf)
        self.assertEqual(self.find("body").value_of_css_property("color"), dark)

    def test_keyboard(self) -> None:
        self.press("/", "vendor_err=129", Keys.ENTER)
        self.assertEqual(self.text("#details h3"), "cq.error RETRY_EXC_ERR")
        self.press(Keys.ARROW_RIGHT)
        self.assertEqual(self.text("#details h3"), "qp.state RTS -> ERR")
        self.press("o")
        self.assertEqual(self.fields()["qpn"], "77(0x4d)")
        self.press(Keys.ARROW_UP, Keys.ENTER)
        self.assertNotIn(ITS_PEER, self.lane_names())
        self.press("?")
        self.assertTrue(self.find("#help").is_displayed())

    def test_ends_are_neighbours_by_connection(self) -> None:
        Select(self.find("#grouping")).select_by_value("connection")
        self.assertEqual(self.lane_names()[:4],
                         [FAILED_QP, ITS_PEER, "QP 361 (0x169)", "QP 78 (0x4e)"])

    def test_dark(self) -> None:
        light = self.find("body").value_of_css_property("background-color")
        self.find("#theme").click()
        self.assertNotEqual(self.find("body").value_of_css_property("background-color"), light)
        self.assert_painted(FAILED_QP, 20, "state-sending")


class HostileName(ReportTest):
    """cluster.py --comm "$HOSTILE_NAME", which ends in an escape and a direction override."""

    def test_it_is_text_everywhere(self) -> None:
        shown = os.environ["HOSTILE_NAME"].replace("\x1b", r"\x1b")
        shown = shown.replace("\u202e", r"\xe2\x80\xae")
        self.click(FAILED_QP, 34)
        ActionChains(self.driver).move_by_offset(1, 0).perform()
        self.assertIn("RETRY_EXC_ERR", self.text("#tip"))
        self.assertEqual(self.fields()["comm"], shown)
        for part in "#labels", "#diagnosis", ".events":
            self.assertIn(shown, self.text(part))
        self.assertEqual(self.texts("img"), [])
        self.assertEqual(len(self.texts("script")), 2)
        self.assertNotIn("broken", self.driver.title)


class Filtered(ReportTest):
    """cluster.py, exported with -f qpn=360."""

    def test_the_cause_is_still_the_peers_port(self) -> None:
        self.assertEqual(self.texts(".incident h3"), ["link_down"])
        self.assertEqual(self.lane_names(), [FAILED_QP])
        self.assertIn("26 more events were left out", self.text("#notices"))


class Skewed(ReportTest):
    """cluster.py --skew 100"""

    def test_clocks_are_corrected(self) -> None:
        self.assertIn("gpu2.corp.example was 100 s ahead", self.text("#notices"))
        self.assert_painted("port and device", 39, "state-failed")
        self.assertEqual(self.fields()["ts"], "2030-03-04T10:02:10.000000000Z")


class Logs(ReportTest):
    """One log with uptimes, and one with no times."""

    def test_each_clock_is_shown_alone(self) -> None:
        self.assertIn("2 clocks", self.text("#notices"))
        clocks = Select(self.find("#axis"))
        clocks.select_by_visible_text("mlx5-health.log (since boot)")
        self.assertIn("health", self.lane_names())
        clocks.select_by_visible_text("nccl.log (no times)")
        self.assertNotIn("health", self.lane_names())
        self.assertIn("the log has no times", self.text("#window"))


class SummedUp(ReportTest):
    """cluster.py --connections 100 --noise 1300"""

    def test_it_says_so_and_loses_no_count(self) -> None:
        self.assertRegex(self.text("#notices"), "of its 261,013 events are summed up")
        self.search("event=qp.retransmit", "260,000 events")
        self.search("retry_exc", "1 event")


class ManyQps(ReportTest):
    """20,005 QPs, of which only the last has an error."""

    def test_the_least_troubled_are_left_out(self) -> None:
        self.assertIn("5 QPs with the least trouble", self.text("#notices"))
        self.assertIn("20,005 QPs", self.text("#scope"))
        self.search("qpn=20005", "1 event")


class Empty(ReportTest):
    """A filter that nothing matches."""

    def test_it_does_not_pass_for_health(self) -> None:
        self.assertEqual(self.text("#verdict"),
                         "No incident among the exported events, and 1 outside them")
        self.assertFalse(self.find("#timeline").is_displayed())


class CutShort(ReportTest):
    """A recording that ends within a chunk, before anything has failed."""

    def test_it_does_not_pass_for_health(self) -> None:
        self.assertEqual(self.texts(".incident, #verdict.healthy"), [])
        self.assertRegex(self.text("#unread.notice[open]"), "cut.rdt: .*incomplete")


class HungCard(ReportTest):
    """Of its four QPs, two failed alike and one stalled."""

    def test_each_victim_has_the_word_that_the_terminal_has(self) -> None:
        told = re.findall(r"^ +(failed|stalled|was open) +QP (\d+)",
                          Path("postmortem.txt").read_text(), re.MULTILINE)
        self.find(".findings .more").click()
        shown = re.findall(r"QP (\d+) .*, (failed|stalled|was open)$",
                           "\n".join(self.texts(".findings li")), re.MULTILINE)
        self.assertEqual(len(dict(told)), 3)
        self.assertEqual([(word, qpn) for qpn, word in shown], told)

    def test_the_vendor_gets_versions_and_codes(self) -> None:
        self.assertEqual(self.texts(".facts > span"), ["vendor_err 129(0x81)", "fw_ver 26.35.1012"])

    def test_paper_has_the_events_that_are_alike(self) -> None:
        folded = "document.querySelectorAll('.cited details:not([open])').length"
        self.assertEqual(self.driver.execute_script(f"return {folded}"), 1)
        self.driver.execute_script(
            f"addEventListener('beforeprint', () => {{ window.folded = {folded}; }})")
        self.driver.execute_cdp_cmd("Page.printToPDF", {})
        self.assertEqual(self.driver.execute_script("return window.folded"), 0)


class LoggedQps(ReportTest):
    """Two hosts' logs, with errors of QPs 515 and 516 in one and of another QP 515 in the other."""

    def test_each_qp_has_its_own_lane(self) -> None:
        self.assertEqual(self.lane_names(), ["QP 515 (0x203)", "QP 516 (0x204)", "QP 515 (0x203)"])

    def test_the_first_cause_names_its_host_and_file(self) -> None:
        self.assertRegex(self.text(".origin"), r"node-[ab], mlx5_2, .*, in [ab]\.log:1$")


class Matrix(ReportTest):
    """cluster.py --pairs 3: only the first pair loses its link."""

    def cell(self, row: int, column: int) -> tuple[str, list[int]]:
        """What the page says when it is pointed at, and its colour."""
        colour = self.driver.execute_script(
            """const [row, column] = arguments;
               const [plot, { left, top, width, height }] = [byId('matrix-plot'), matrix.panels[0]];
               const [x, y] = [left + (column + 0.5) * width, top + (row + 0.5) * height];
               const box = plot.getBoundingClientRect();
               plot.dispatchEvent(new PointerEvent('pointermove',
                                                   { clientX: box.x + x, clientY: box.y + y }));
               const copy = new OffscreenCanvas(1, 1).getContext('2d');
               copy.drawImage(plot, Math.round(x), Math.round(y), 1, 1, 0, 0, 1, 1);
               return [...copy.getImageData(0, 0, 1, 1).data];""", row, column)
        return self.text("#matrix-cell"), colour

    def test_the_failed_link_stands_out(self) -> None:
        failed, (red, green, *_) = self.cell(0, 1)
        self.assertEqual(failed, "gpu1.corp.example to gpu2.corp.example: 2 QPs, 1 failed")
        self.assertGreater(red, green)
        healthy, (red, green, *_) = self.cell(2, 3)
        self.assertEqual(healthy, "gpu3.corp.example to gpu4.corp.example: 2 QPs, no trouble seen")
        self.assertLess(red, green)
        self.assertEqual(self.cell(0, 3)[0], "gpu1.corp.example to gpu4.corp.example: no QP")
        self.assertEqual(self.texts("#matrix-places li"), [
            "Between gpu1.corp.example and gpu2.corp.example: 4 QPs, 1 failed, 2 hit"])


class ManyHosts(ReportTest):
    """make_cluster's 40 hosts: on gpu002 an adapter hangs, and on gpu003 a link falls."""

    def test_the_two_adapters_are_named_first(self) -> None:
        self.assertEqual(sorted(self.texts("#matrix-places strong")[:2]), [
            "From or to gpu002 over mlx5_0", "From or to gpu003 over mlx5_1"])

    def test_it_fits_a_phone(self) -> None:
        self.assert_fits_a_phone()
