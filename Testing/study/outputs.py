"""Read what a study wrote."""

import csv
from html.parser import HTMLParser

import numpy as np


class Page(HTMLParser):
    def __init__(self, out):
        super().__init__()
        self.text, self.links = "", []
        self.feed((out / "report.html").read_text("utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.text += " "

    def handle_data(self, data):
        self.text += data


def rows(out, name, **wanted):
    with (out / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


def values(out, outcome, method):
    return np.array([float(row["value"]) for row in rows(out, "values", outcome=outcome, method=method)])
