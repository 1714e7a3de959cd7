import gc
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

import autograd as ag
from autograd import nn

X, Y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def shown(play):
    """The widget, and a way to speak to it as the browser does."""
    play._repr_mimebundle_()
    widget = play._widget
    return widget, lambda do, **more: widget._handle_custom_msg({"do": do, **more}, [])


def picture(pixels):
    side = round((len(pixels) / 4) ** 0.5)
    return np.frombuffer(pixels, np.uint8).reshape(side, side, 4).astype(int)


@pytest.mark.parametrize("data", ["xor", "moons", "circles", "spiral"])
def test_each_data_set_needs_a_hidden_layer_and_is_learned_with_one(data):
    straight, bent = ag.playground(data, layers=[]), ag.playground(data, layers=[8, 8])
    straight.step(50)
    bent.step(300)
    assert straight.frame()["accuracy"] < 0.92
    assert bent.frame()["accuracy"] > 0.98
    assert bent.frame()["accuracy"] == np.mean(bent.model.predict(bent.X).round() == bent.y)


def test_steps_are_ordinary_training_of_an_ordinary_model():
    play = ag.playground(X, Y, layers=[3], optimizer="momentum", lr=0.1, seed=5)
    play.step(2)
    play.step()
    model = nn.MLP(2, [3, 1], activation="tanh", output="sigmoid", seed=5)
    optimizer = nn.SGD(model.parameters(), 0.1, momentum=0.9)
    history = nn.fit(model, X, Y, optimizer=optimizer, epochs=3, compile=False)
    assert type(play.model) is nn.MLP
    assert play.history.loss == pytest.approx(history.loss)
    assert play.model.predict(X) == pytest.approx(model.predict(X))


def test_pictures_are_the_right_way_up_and_points_lie_on_them():
    play = ag.playground(X, [0, 1, 0, 1], layers=[2])
    play.model.set_weights([[[9, 0], [0, 9]], [[0, 9]]], [[-4.5, -4.5], [0]])
    frame = play.frame()
    [[across, up]] = frame["neurons"]
    for x, y, kind in play.scene()["points"]:
        for pixels, high in [(frame["boundary"], kind), (up, y > 0.5), (across, x > 0.5)]:
            image = picture(pixels)
            red, _, blue, _ = image[int((1 - y) * len(image)), int(x * len(image))]
            assert (blue > red) == high
    assert frame["accuracy"] == 1


def test_any_numbers_serve_as_classes():
    play = ag.playground(X, [7, -1, 2.5, 7], lr=0.1)
    play.step(100)
    assert play.classes[play.model.predict(X).argmax(axis=1)].tolist() == [7, -1, 2.5, 7]
    assert play.scene()["classes"] == ["-1", "2.5", "7"]


def test_the_optimiser_changes_in_flight_and_the_network_starts_again():
    play = ag.playground(X, Y)
    start = play.model.get_weights()
    play.step(3)
    model, trained = play.model, play.model.get_weights()
    play.configure(optimizer="SGD", lr=0.5, batch_size=2)
    assert play.model is model
    assert len(play.history.loss) == 3
    play.reset()
    assert (play.model.get_weights(), play.history.loss) == (start, [])
    assert model.get_weights() == trained
    play.configure(data="spiral")
    play.configure(data="yours")
    assert play.X.tolist() == X


@pytest.mark.parametrize("text", ["3, 2", " 3 2 ", "3-2", "[3,2]"])
def test_layers_as_people_type_them(text):
    assert ag.playground(layers=text).settings.layers == (3, 2)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"layers": "2.5"}, "must list the hidden widths"),
        ({"layers": "4, -2"}, "at least 1"),
        ({"layers": "17"}, "up to 6 hidden layers of 16"),
        ({"data": "yours"}, "choose from xor, moons"),
        ({"activation": "swish"}, "choose from"),
        ({"lr": ""}, "lr must be a number above 0"),
        ({"batch_size": 0}, "at least 1"),
        ({"seed": 0.5}, "whole number"),
        ({"rate": 0.1}, "unknown setting 'rate'; choose from data"),
    ],
)
def test_a_bad_setting_is_explained_in_the_widget_and_loses_nothing(changes, words):
    play = ag.playground()
    widget, send = shown(play)
    model, settings = play.model, play.settings
    send("configure", changes=changes)
    assert words in widget.frame["error"]
    assert play.model is model
    assert play.settings == settings


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ((X,), "both X and y"),
        (([[1, 2, 3]], [0]), "2 columns in X"),
        ((X, [1, 1, 1, 1]), "2 to 7 classes"),
        ((np.zeros((5001, 2)), np.zeros(5001)), "at most 5,000"),
        (([[0, 1], [None, 2]], [0, 1]), "row 1, column 0"),
    ],
)
def test_bad_data_names_its_cause(data, words):
    with pytest.raises((TypeError, ValueError), match=words):
        ag.playground(*data)


def test_two_views_do_not_double_the_speed():
    widget, send = shown(ag.playground(X, Y))
    send("play")
    serial = widget.frame["serial"]
    send("tick", after=serial)
    send("tick", after=serial)
    assert widget.frame["epoch"] == 1


def test_taking_the_model_waits_for_the_step_in_another_thread_and_pauses():
    play = ag.playground(X, Y)
    widget, send = shown(play)
    send("play")
    started = threading.Event()

    def browser():
        while widget.frame["playing"]:
            send("tick", after=widget.frame["serial"])
            started.set()

    thread = threading.Thread(target=browser, daemon=True)
    thread.start()
    started.wait(30)
    weights = play.model.get_weights()
    thread.join(30)
    assert not thread.is_alive()
    assert widget.frame["epoch"] > 0
    assert widget.frame["weights"] == weights[0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("activation", "lr"), [("linear", 1e6), ("gelu", 1e300)])
def test_divergence_pauses_with_a_message(activation, lr):
    play = ag.playground(X, [0, 1, 2, 0], activation=activation, optimizer="sgd", lr=lr)
    widget, send = shown(play)
    send("play")
    for _ in range(100):
        send("tick", after=widget.frame["serial"])
        if not widget.frame["playing"]:
            break
    assert "diverged" in widget.frame["error"]
    assert np.isfinite([p.data for p in play.model.parameters()]).all()
    assert shown(play)[0] is widget
    send("reset")
    assert (widget.frame["error"], widget.frame["epoch"]) == ("", 0)


def test_a_frame_does_not_grow_with_the_run():
    play = ag.playground(X, Y)
    play.history.loss += [*range(100_000)]
    losses = play.frame()["losses"]
    assert (len(losses) <= 201, losses[0], losses[-1]) == (True, 0, 99_999)


def test_a_closed_playground_is_freed_with_its_widgets():
    play = ag.playground(X, Y)
    play._repr_mimebundle_()
    alive = [weakref.ref(each) for each in (play, play._widget, play._widget.layout)]
    play.close()
    del play
    gc.collect()
    assert [each() for each in alive] == [None] * 3


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_a_point_opens_as_the_walkthrough_of_its_loss_until_the_model_changes(optimizer):
    play = ag.playground(X, Y, layers=[2], optimizer=optimizer, lr=0.5)
    widget, send = shown(play)
    send("step")
    send("open", point=2)
    loss = nn.bce(play.model(X[2]), Y[2])
    expected = ag.walkthrough(loss, lr=0.5 if optimizer == "sgd" else None)._repr_html_()
    assert widget.lesson == {"point": 2, "epoch": 1, "html": expected}
    send("open", point=4)
    assert "from 0 to 3" in widget.frame["error"]
    send("reset")
    assert widget.lesson == {}


def test_without_the_extra_it_says_what_to_install():
    script = "import sys; sys.modules['anywidget'] = sys.modules['traitlets'] = None\n"
    script += "from autograd import playground; print('imported'); playground()"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "imported\n"
    assert 'pip install ".[notebook]"' in result.stderr.splitlines()[-1]
