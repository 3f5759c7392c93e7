// Hook posts that stay open until the daemon answers them, as a request for permission does.
import type { ServerResponse } from 'node:http';

export class HeldPosts {
  readonly #open = new Map<number, ServerResponse>();
  readonly #onClosed: (post: number) => void;
  #lastPost = 0;

  constructor(onClosed: (post: number) => void) {
    this.#onClosed = onClosed;
  }

  /** Returns the post's number. */
  hold(response: ServerResponse): number {
    const post = ++this.#lastPost;
    this.#open.set(post, response);
    response.once('close', () => this.#close(post));
    return post;
  }

  reply(post: number, body: unknown): boolean {
    const response = this.#open.get(post);
    if (body !== undefined) response?.setHeader('content-type', 'application/json');
    response?.end(JSON.stringify(body));
    this.#close(post);
    return response !== undefined;
  }

  #close(post: number): void {
    if (this.#open.delete(post)) this.#onClosed(post);
  }
}
