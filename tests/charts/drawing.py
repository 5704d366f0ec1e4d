"""What Vega really draws for a chart, with positions read back through the axis labels."""

import numpy as np
import vl_convert


class Frame:
    """One plot area: its marks, and its axes as (label, pixel) pairs."""

    def __init__(self):
        self.marks, self.ticks = [], {"x": [], "y": []}

    def items(self, kind, **wanted):
        found = [item for mark, item in self.marks if mark == kind]
        found = [i for i in found if all(i.get(key) == value for key, value in wanted.items())]
        return sorted(found, key=lambda item: item["x"]) if kind != "line" else found

    def labels(self, axis):
        return [text for text, _ in self.ticks[axis]]

    def values(self, items, axis, key=None, log=False):
        """The data values at which the items stand, as a reader would take them off the axis."""
        numbers = [_number(text) for text in self.labels(axis)]
        pixels = [pixel for _, pixel in self.ticks[axis]]
        line = np.polyfit(pixels, np.log(numbers) if log else numbers, 1)
        read = np.polyval(line, [item[key or axis] for item in items])
        return (np.exp(read) if log else read).tolist()


class Drawing:
    def __init__(self, chart):
        self.frames, self.texts, self.legend = [], [], []
        # to_dict validates against the Vega-Lite schema.
        spec = chart if isinstance(chart, dict) else chart.to_dict()
        self._walk(vl_convert.vegalite_to_scenegraph(spec)["scenegraph"], None)
        self.frames = [frame for frame in self.frames if frame.marks]

    def _walk(self, mark, frame):
        role = mark.get("role")
        for item in mark["items"]:
            if mark["marktype"] == "group":
                inner = frame
                if any(child.get("role") == "axis" for child in item.get("items", [])):
                    inner = Frame()
                    self.frames.append(inner)
                for child in item.get("items", []):
                    self._walk(child, inner)
            elif role == "mark" and frame:
                frame.marks.append((mark["marktype"], item))
            elif role == "axis-label":
                axis = "y" if item["x"] < 0 else "x"
                frame.ticks[axis].append((item["text"], item[axis]))
            elif role == "legend-label":
                self.legend.append(item["text"])
            if text := item.get("text"):
                self.texts += text if isinstance(text, list) else [text]


def _number(text):
    text = text.replace(",", "").replace("\N{MINUS SIGN}", "-")
    scale = {"%": 0.01, "k": 1e3, "M": 1e6}.get(text[-1])
    return float(text[:-1]) * scale if scale else float(text)
