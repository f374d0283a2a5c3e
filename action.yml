name: kernelgraph
description: Records benchmarks on the main branch, and gates pull requests by them.

inputs:
  url:
    description: The address of your kernelgraph server.
    required: true
  run:
    description: The Bash command that measures, and prints its results.
    required: true
  results:
    description: The file that the command writes, if it does not print its results.
    default: ""
  token:
    description: A kernelgraph token. Recording needs one, and so does a private server.
    default: ""
  branch:
    description: The branch that is recorded, and that all else is judged by.
    default: ${{ github.event.repository.default_branch }}
  flags:
    description: Flags for both `import` and `check`, one on each line, such as --gpu=B200.
    default: ""
  name:
    description: The comment's title. Each job of a matrix needs its own.
    default: ${{ github.job }}
  working-directory:
    description: Where to run the command, and to look for pyproject.toml.
    default: "."

# Inputs reach the scripts only as variables, and no step that measures is given a token.
runs:
  using: composite
  steps:
    - name: Install the client
      id: setup
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/setup.sh"
      env:
        BRANCH: ${{ inputs.branch }}

    - name: Measure
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/measure.sh" 1
      env:
        KG_FOLDER: ${{ steps.setup.outputs.folder }}
        KG_RUN: ${{ inputs.run }}
        KG_RESULTS: ${{ inputs.results }}

    - name: Record or check
      id: first
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/send.sh" "$JOB"
      env:
        JOB: ${{ steps.setup.outputs.job }}
        KG_FOLDER: ${{ steps.setup.outputs.folder }}
        URL: ${{ inputs.url }}
        BRANCH: ${{ inputs.branch }}
        FLAGS: ${{ inputs.flags }}
        KERNELGRAPH_TOKEN: ${{ inputs.token }}

    - name: Measure again
      if: ${{ steps.first.outputs.again == 'true' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/measure.sh" 2
      env:
        KG_FOLDER: ${{ steps.setup.outputs.folder }}
        KG_RUN: ${{ inputs.run }}
        KG_RESULTS: ${{ inputs.results }}

    - name: Check both measurements
      if: ${{ steps.first.outputs.again == 'true' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/send.sh" check
      env:
        KG_FOLDER: ${{ steps.setup.outputs.folder }}
        URL: ${{ inputs.url }}
        BRANCH: ${{ inputs.branch }}
        FLAGS: ${{ inputs.flags }}
        KERNELGRAPH_TOKEN: ${{ inputs.token }}

    - name: Report
      if: ${{ !cancelled() && steps.setup.outputs.job == 'check' }}
      shell: bash
      run: '"$KG_FOLDER/venv/bin/python" -I "$GITHUB_ACTION_PATH/action/report.py" "$KG_FOLDER/verdicts.md"'
      env:
        KG_FOLDER: ${{ steps.setup.outputs.folder }}
        TITLE: ${{ inputs.name }}
        GITHUB_TOKEN: ${{ github.token }}
