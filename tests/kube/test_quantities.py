from contextlib import suppress
from decimal import Decimal, localcontext
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity as official

from harness import parse_quantity
from harness.jobs.kinds.jvm import parse_size
from harness.jobs.usage import pod_requests, pod_set_usage
from harness.kube.quantities import format_quantity

NANO = Fraction(1, 10**9)
SUFFIXES = ["", *"numkMGTPE", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "e3", "E2", "e-4", "e+1"]
digits = st.integers(0, 10**9).map(str)
numbers = st.one_of(
    digits, st.builds("{}.{}".format, digits, digits), digits.map(".{}".format), digits.map("{}.".format)
)
spellings = st.builds("{}{}{}".format, st.sampled_from(["", "+", "-"]), numbers, st.sampled_from(SUFFIXES))
millicores = st.integers(0, 5000)


@given(spellings)
def test_agrees_with_the_official_client_but_for_rounding_away_from_zero(spelling):
    with localcontext(prec=80):
        exact = Fraction(Decimal(official(spelling)))
    ours = parse_quantity(spelling)

    assert 0 <= abs(ours) - abs(exact) < NANO
    assert ours * exact >= 0
    assert (ours / NANO).denominator == 1


@given(spellings, st.booleans())
def test_formatting_loses_nothing(spelling, binary):
    value = parse_quantity(spelling)

    assert parse_quantity(format_quantity(value, binary=binary)) == value


@given(st.text("0123456789.+-eEimkKMGb _٣\n", max_size=8))
def test_any_text_is_read_or_refused_by_name(text):
    for parse in (parse_quantity, lambda each: parse_size(each, "memory", bare_unit=1)):
        with suppress(ValueError):
            assert isinstance(parse(text), Fraction)
            continue
        with pytest.raises(ValueError, match=r"is not a (quantity|size); write it like"):
            parse(text)


@pytest.mark.parametrize(
    "text", ["", "1K", "1gi", "1GB", "1 Gi", "1,5", "1e", "0x10", "1_000", "nan", "1e999999999", True]
)
def test_refuses_a_misspelling(text):
    with pytest.raises(ValueError, match="is not a quantity"):
        parse_quantity(text)


def container(cpu, sidecar=False):
    return {"resources": {"requests": {"cpu": f"{cpu}m"}}, **({"restartPolicy": "Always"} if sidecar else {})}


@settings(max_examples=50)
@given(st.lists(st.tuples(millicores, st.booleans()), max_size=5), st.lists(millicores, min_size=1, max_size=3))
def test_a_pod_asks_for_the_most_that_ever_runs_at_once(starters, mains):
    moments = [cpu + sum(each for each, stays in starters[:index] if stays) for index, (cpu, _) in enumerate(starters)]
    moments.append(sum(mains) + sum(cpu for cpu, stays in starters if stays))
    spec = {"initContainers": [container(*each) for each in starters], "containers": [container(cpu) for cpu in mains]}

    assert pod_requests({"spec": spec}) == {"cpu": Fraction(max(moments), 1000)}


def test_each_pod_is_rounded_up_before_it_is_multiplied():
    template = {"spec": {"containers": [{"resources": {"limits": {"cpu": "100u", "memory": "1500m"}}}]}}

    assert pod_set_usage(template, 10) == {"cpu": Fraction(10, 1000), "memory": 20}


def test_pod_level_resources_cover_only_what_kubernetes_allows_there():
    spec = {"resources": {"requests": {"cpu": 4, "nvidia.com/gpu": 1}}, "containers": [container(100)]}

    assert pod_requests({"spec": spec}) == {"cpu": 4}
