import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories.errors import Invalid
from memories.store import persona
from memories.text.masking import mask, masked_start
from tests.support.secrets import HARMLESS, SECRETS


@pytest.mark.parametrize(("template", "secret"), SECRETS)
def test_a_secret_is_masked_and_its_sentence_kept(template, secret):
    masked = mask(template.format(secret))
    assert masked.text in [template.format(f"[masked {kind}]") for kind in masked.kinds]
    assert mask(masked.text) == (masked.text, frozenset())


@pytest.mark.parametrize("text", HARMLESS)
def test_other_text_is_left_alone(text):
    assert mask(text) == (text, frozenset())


@pytest.mark.parametrize(
    ("template", "number"),
    [
        ("身份证号{}。", "11010519491231002X"),
        ("Card {}, exp 12/30", "4111 1111 1111 1111"),
        ("卡号{}", "6200000000000005"),
    ],
)
def test_identity_and_card_numbers_are_masked(template, number):
    assert number not in mask(template.format(number)).text


def test_a_secret_across_the_cut_is_masked_first():
    assert "Tr0ub" not in masked_start("x" * 80 + " postgres://u:Tr0ub4dor-and-more@db/app", 100)


@given(
    st.lists(
        st.sampled_from(["password", "密码", "=", ": ", "是", '"', "a1b2c3d4", " ", "://u:", "@h", "\n"])
    )
)
def test_masked_text_holds_nothing_more_to_mask(pieces):
    once = mask("".join(pieces)).text
    assert mask(once).text == once


def test_a_persona_file_with_a_credential_is_refused_by_line(me):
    with pytest.raises(Invalid, match="Line 3"):
        persona.save("rules", "Be brief.\r\n\r\n数据库密码是Tr0ub4dor", by=me)
    assert me.profile.persona_files.get(name="rules").text == ""
