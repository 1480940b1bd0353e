from support.commands import forestock


def test_the_demo_answers_three_questions_and_has_a_forecast_to_judge(tmp_path):
    code, said = forestock("demo", "--no-serve", "--workspace", tmp_path)
    assert code == 0
    for words in ("SIMULATED", "What will sell", "What will run out", "What to buy"):
        assert words in said
    assert "nan" not in said.split()
    assert "model_value_added" in forestock("accuracy", "--workspace", tmp_path)[1]


def test_the_demo_leaves_another_folder_alone(tmp_path):
    (tmp_path / "forestock.toml").touch()
    code, said = forestock("demo", "--workspace", tmp_path)
    assert (code, "other than the demo" in said) == (1, True)
    assert len(list(tmp_path.iterdir())) == 1
