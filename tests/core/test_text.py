from glitchwatch.core.text import printable


def test_controls_are_spelled_out_and_letters_kept():
    assert printable("José テスト [b]") == "José テスト [b]"
    assert printable("a\x1b[2J\n\x9b\u202e\udc80") == r"a\x1b[2J\n\x9b\u202e\udc80"
