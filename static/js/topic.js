// The topic page: the socket says what changed, and the server renders it.
import { startComposer } from "./composer.js";
import "./dialogs.js";
import { addDelta, showMessage } from "./messages.js";
import { refreshRegions } from "./regions.js";
import { listen } from "./socket.js";

const { topic, after } = document.getElementById("topic").dataset;

listen(Number(after), {
  onEvent({ type, data }) {
    const [subject] = type.split(".");
    const isHere = data.topic === topic;
    if (isHere && subject === "message") showMessage(data.id, data.status);
    if (isHere && subject === "approval") showMessage(data.message);
    if (type !== "goal.usage" || isHere) refreshRegions(subject, isHere);
  },
  onDelta: addDelta,
  onConnection(isUp) {
    document.getElementById("offline").hidden = isUp;
  },
});
startComposer(topic);
