"""Public corpora. Importing the package registers them, and reads none."""

from . import amazon as amazon
from . import amazon_400 as amazon_400
from . import amazon_en_zh as amazon_en_zh
from . import amazon_text as amazon_text
from . import crisis as crisis
from . import ecml_spam as ecml_spam
from . import emotion as emotion
from . import gas_drift as gas_drift
from . import heart as heart
from . import issue_reports as issue_reports
from . import messages as messages
from . import movies as movies
from . import mushrooms as mushrooms
from . import mvsa_single as mvsa_single
from . import newsgroups as newsgroups
from . import office_caltech as office_caltech
from . import pang_lee as pang_lee
from . import reuters as reuters
from . import sarcasm as sarcasm
from . import short_spam as short_spam
from . import snippets as snippets
from . import webis_cls as webis_cls
