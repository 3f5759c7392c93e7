// A plan as its Markdown gives it.

export interface Box {
  /** Of the character between the brackets, in `Plan.text`. */
  offset: number;
  ticked: boolean;
}

export interface PlanTask {
  id: string;
  title: string;
  /** All of its Markdown below the heading, with LF line ends, but for its fields and its validation commands. */
  instructions: string;
  /** Those in the plan's own file. A task in a file of its own has the box of its link. */
  boxes: Box[];
  dependsOn: string[];
  parent?: string;
  target?: string;
  /** Ids of stages, in lower case, or `custom:Name`. Absent: the workflow's. */
  steps?: string[];
  /** By step, a Markdown file's path from the project's root. */
  agents?: Record<string, string>;
  /** Its own commands only. */
  validation: string[];
  /** Where its heading is, as `plan.md:12`, for messages. */
  at: string;
}

export interface Plan {
  /** The file's text exactly, a byte order mark and CRLF included. */
  text: string;
  title: string;
  /** What stands outside the tasks and the validation commands, such as an overview. */
  context: string;
  validation: string[];
  tasks: PlanTask[];
  /** Whether any task has a `Depends on` line, even one that says `none`. */
  declaresOrder: boolean;
  /** The absolute paths of the files that it links to for its tasks. */
  linked: string[];
}
