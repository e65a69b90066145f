// The event log, in order and without gaps, across any number of reconnects.
const ACCESS_ENDED = 4401;
const RESYNC = 4410;
const MAX_WAIT_MS = 5000;

export function listen(after, { onEvent, onFrame, onConnection, onEnded }) {
  let failures = 0;

  function connect() {
    const scheme = location.protocol === "https:" ? "wss" : "ws";
    const query = new URLSearchParams({ after, workspace: document.body.dataset.workspace });
    const socket = new WebSocket(`${scheme}://${location.host}/ws/v1/events?${query}`);
    socket.onopen = () => {
      failures = 0;
      onConnection(true);
    };
    socket.onmessage = ({ data }) => {
      const frame = JSON.parse(data);
      if (!("seq" in frame)) return onFrame(frame);
      if (frame.prev !== after) return socket.close();
      after = frame.seq;
      onEvent(frame);
    };
    socket.onclose = ({ code }) => {
      if (code === ACCESS_ENDED) return onEnded();
      if (code === RESYNC) return location.reload();
      if (failures) onConnection(false);
      setTimeout(connect, Math.min(250 * 2 ** failures++, MAX_WAIT_MS));
    };
  }

  connect();
}
