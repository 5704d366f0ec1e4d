"""Read a report back: its findings, and each exhibit's text, chart and CSV file."""

import base64
import html
import io
import json
import re

import pandas as pd


class Page:
    def __init__(self, path):
        self.html = path.read_text("utf-8")
        found = re.findall(r"<dt>([^<]*)(<small>)?.*?</dt><dd>(.*?)</dd></div>", self.html)
        self.findings = {html.unescape(topic): _text(text) for topic, _, text in found}
        self.alerts = {html.unescape(topic) for topic, alert, _ in found if alert}
        self.exhibits = {}
        for heading, body in re.findall(r"<h2>(.*?)</h2>(.*?)</section>", self.html, re.S):
            for article in re.findall(r"<article>(.*?)</article>", body, re.S):
                title = re.search("<h3>(.*?)</h3>", article)
                self.exhibits[_text(title[1] if title else heading)] = article

    def table(self, title):
        (encoded,) = re.findall(r'href="data:text/csv;base64,(.*?)"', self.exhibits[title])
        return pd.read_csv(io.BytesIO(base64.b64decode(html.unescape(encoded))))

    def spec(self, title):
        found = re.search(r'application/json">(.*?)</script>', self.exhibits[title])
        return found and json.loads(found[1])


def _text(markup):
    return html.unescape(markup).replace("\N{NO-BREAK SPACE}", " ")
