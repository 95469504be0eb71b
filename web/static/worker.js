// Runs the searches away from the keyboard's thread. The first message is the compiled code.
import { initSync, Searcher } from "./gridroom-web.js";

onmessage = ({ data: module }) => {
  initSync({ module });
  const searcher = new Searcher();
  onmessage = ({ data }) => postMessage(searcher.answer(data));
};
