"""Recordings that are saved in pieces."""

import socket

import pytest

from glitchwatch.capture.files.search import Video, is_video, search
from glitchwatch.capture.files.video import Rereader
from glitchwatch.core.frame import Moment
from tests.capture.made import (
    H264,
    PLAY,
    SOUND,
    apart,
    ffmpeg,
    read_until_error,
    read_video,
    times_ms,
)

DASH = "-f dash -seg_duration 1"
HLS = "-f hls -hls_time 1 -hls_list_size 0"


def record(how, folder):
    ffmpeg(f"{PLAY} {SOUND} {H264} {how}", folder)
    return folder / how.split()[-1]


@pytest.mark.parametrize(
    "how",
    [
        f"{DASH} -use_timeline 0 session.mpd",
        f"{DASH} -media_seg_name $RepresentationID$_$Time$.m4s a.mpd",
        f"{DASH} -use_template 0 a.mpd",
        f"{DASH} -single_file 1 a.mpd",
        f"{DASH} -hls_playlist 1 a.mpd",
        f"{HLS} a.m3u8",
        f"{HLS} -hls_flags omit_endlist+single_file a.m3u8",
        f"{HLS} -hls_segment_type fmp4 -master_pl_name z.m3u8 a.m3u8",
    ],
    ids=lambda how: " ".join(how.split()[-3:]),
)
def test_a_folder_of_pieces_is_one_recording(tmp_path, how):
    record(how, tmp_path)
    found = search([tmp_path])
    (playlist,) = found.media
    assert is_video(playlist) and not found.left_out
    with Video(playlist) as video:
        frames = list(video.frames())
        again = Rereader(video)
        assert all(apart(again.frame(Moment.of(f)).pixels, f.pixels) == 0 for f in frames[::-15])
        again.close()
    assert times_ms(frames) == pytest.approx(range(0, 4000, 100), abs=30)


def test_the_best_of_several_sizes_is_read(tmp_path):
    path = record(f"-map 0 -map 0 -s:0 48x32 -b:0 20k -b:1 90k {DASH} a.mpd", tmp_path)
    assert (search([tmp_path]).media, read_video(path)[0].size) == ([path], (96, 64))


@pytest.mark.parametrize(
    ("how", "lost", "cause"),
    [
        (f"{DASH} a.mpd", "chunk-stream0-00003.m4s", "00003.m4s is missing"),
        (f"{DASH} a.mpd", "chunk-stream0-00004.m4s", "cut short|missing"),
        (f"{HLS} a.m3u8", "a2.ts", "a2.ts is missing"),
    ],
)
def test_a_missing_piece_ends_the_recording_with_an_error(tmp_path, how, lost, cause):
    path = record(how, tmp_path)
    (tmp_path / lost).unlink()
    assert len(read_until_error(path, cause)) in (20, 30)


def test_pieces_with_a_damaged_playlist_are_errors(tmp_path):
    record(f"-an {DASH} a.mpd", tmp_path).write_text("<MPD")
    playlist, piece, *_ = search([tmp_path]).media
    assert not read_until_error(playlist, "playlist is damaged")
    assert not read_until_error(piece, "scan its .mpd")


def test_playlists_that_name_each_other_are_errors(tmp_path):
    (tmp_path / "a.m3u8").write_text("#EXT-X-VERSION:3\nb.m3u8")
    (tmp_path / "b.m3u8").write_text("#EXT-X-VERSION:3\na.m3u8")
    assert not read_until_error(search([tmp_path]).media[0], "not a video")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp:{}\n#EXT-X-ENDLIST\n"),
        ("a.m3u8", "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n{}.m3u8\n"),
        ("a.mp4", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp:{}\n#EXT-X-ENDLIST\n"),
        ("a.mkv", "ffconcat version 1.0\nfile http:{}\n"),
        (
            "a.mpd",
            "<MPD><BaseURL>http:{}</BaseURL><Period><AdaptationSet contentType='video'>"
            "<Representation/></AdaptationSet></Period></MPD>",
        ),
    ],
)
def test_no_playlist_leads_to_the_network(tmp_path, name, text):
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / name).write_text(text.format(f"//127.0.0.1:{server.getsockname()[1]}/a.ts"))
        (path,) = search([tmp_path]).media
        assert not read_until_error(path, "never fetched|not a video")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_players_list_hides_none_of_its_videos(tmp_path):
    videos = [record(name, tmp_path) for name in ("a.mp4", "b.mp4")]
    (path := tmp_path / "list.m3u8").write_text("#EXTM3U\n#EXTINF:4,\na.mp4\n#EXTINF:4,\nb.mp4\n")
    assert search([tmp_path]).media == [*videos, path]
    assert not read_until_error(path, "a player's list")
